/* Hands the macros over to the exact counter's tool, in a program that runs under it. */
#ifndef MMREC_API_EXACT_LINK_H
#define MMREC_API_EXACT_LINK_H

#include <stdbool.h>

/* Marks a function that the tool stands in for. The tool knows it by its address, so link-time
 * optimisation must not copy it into its callers. */
#if __has_attribute(noipa)
#define MMREC_SERVED __attribute__((noipa))
#else
#define MMREC_SERVED __attribute__((noinline))
#endif

/* True if the tool is there. It then serves the macros, and no profile is to be opened. */
bool mmrec_exact_hand_over(void);

/* Has the tool count an event that it did not see as lost. False if the tool is not there. */
bool mmrec_exact_lose(void);

#endif
