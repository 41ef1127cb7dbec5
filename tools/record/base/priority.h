/* For a thread of mmrec's that must act while the command's processes are still there. */
#ifndef TOOLS_RECORD_BASE_PRIORITY_H
#define TOOLS_RECORD_BASE_PRIORITY_H

/* Lets the calling thread get a busy CPU soon after it wakes, as far as the kernel allows. */
void priority_raise(void);

#endif
