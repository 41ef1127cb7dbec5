/* Shows how far a long run has got, on one line of standard error, if that is a terminal. */
#ifndef TOOLS_MMPROF_CLI_PROGRESS_LINE_H
#define TOOLS_MMPROF_CLI_PROGRESS_LINE_H

/* The line appears after a second. It goes for good at the first output to a terminal or a pipe,
 * which may have a pager at its end. */
void progress_line_start(void);
/* Clears the line. May be called at any time, and repeatedly. */
void progress_line_stop(void);

#endif
