/* Guesses what a mistyped word was meant to be. */
#ifndef TOOLS_MMPROF_CLI_SPELLING_H
#define TOOLS_MMPROF_CLI_SPELLING_H

/* The nearest of `choices`, which end with NULL; or NULL if none is near. */
const char *spelling_guess(const char *word, const char *const *choices);

#endif
