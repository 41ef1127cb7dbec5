/* The one line that the recorder may print when the environment asked for a recording. */
#ifndef MMREC_WARNING_H
#define MMREC_WARNING_H

/* Notes which file stderr is. If the host puts another in its place, nothing is printed. */
void mmrec_warning_init(void);

/* Prints "mmrec: OUTCOME: CAUSE". */
void mmrec_warn(const char *outcome, const char *cause);

#endif
