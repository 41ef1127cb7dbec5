/* What is left to do when the command has ended. */
#ifndef TOOLS_RECORD_OUTCOME_H
#define TOOLS_RECORD_OUTCOME_H

/* Completes the profiles of processes that did not close them, and says in one line what the
 * folder holds. name is the folder as the user wrote it. emptiness, if not NULL, is what to say if
 * there is no profile. */
void outcome_report(const char *folder, const char *name, const char *emptiness);

#endif
