/* struct mmrec_options: from a caller of any version, from the environment, and by default. */
#ifndef MMREC_LANES_OPTIONS_H
#define MMREC_LANES_OPTIONS_H

#include <stdbool.h>

#include "recorder/mmrec.h"

#define MMREC_DEFAULT_DIRECTORY "mmrec.data"
#define MMREC_SIZE_EXAMPLES "a size such as 512K, 64M or 2G"
#define MMREC_BUDGET_EXAMPLES MMREC_SIZE_EXAMPLES ", or none"
#define MMREC_RING_SIZES "a size from 64K to 1G, such as 16M"

enum {
    MMREC_SMALLEST_RING = 64 << 10,
    MMREC_LARGEST_RING = 1 << 30,
};

/* Copies given, which may be NULL, older or newer. Fails if it asks for something unknown. */
int mmrec_options_copy(struct mmrec_options *options, const struct mmrec_options *given);

/* Fills in what is unset from the MMREC_* variables. */
int mmrec_options_read_environment(struct mmrec_options *options);

/* Fills in what is still unset, except command. */
void mmrec_options_complete(struct mmrec_options *options);

/* The cause behind a negative errno of the recorder's, other than max_size. It may allocate. */
const char *mmrec_explain(int error);

/* Leaves "ACTION THING: CAUSE" where options asks for a message, and returns error. */
int mmrec_options_fail(const struct mmrec_options *options, int error, const char *action,
                       const char *thing);

/* The value of a variable. NULL if it is unset or empty, or if the process runs with raised
 * privileges. */
const char *mmrec_environment(const char *name);

/* Reads a size such as 4096, 512K, 64M or 2GiB. */
bool mmrec_parse_size(const char *text, uint64_t *size);
/* The same, or "none" for UINT64_MAX. */
bool mmrec_parse_budget(const char *text, uint64_t *size);

#endif
