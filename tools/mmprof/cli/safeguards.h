/* Makes the process fail in good order where it would die, or succeed falsely: with a standard
 * stream closed, at a broken pipe or a limit on size, and when its help could not be written. */
#ifndef TOOLS_MMPROF_CLI_SAFEGUARDS_H
#define TOOLS_MMPROF_CLI_SAFEGUARDS_H

/* Before anything is opened or printed. Further calls do nothing. */
void safeguards_install(void);

#endif
