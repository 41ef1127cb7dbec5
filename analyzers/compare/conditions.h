/* What a recording says of how it was counted, and of whether its command failed. */
#ifndef ANALYZERS_COMPARE_CONDITIONS_H
#define ANALYZERS_COMPARE_CONDITIONS_H

#include "decoder/input/inputs.h"

/* A condition of a merged profile whose parts differed in it. */
#define CONDITION_MIXED "mixed"

/* What must be equal for two runs' counts to be comparable. A condition's text is NULL where the
 * profiles do not state it. */
enum condition {
    CONDITION_CPU_FEATURES,
    CONDITION_COUNTER_VERSION,
    CONDITION_PINNED,
    CONDITION_CHOSEN,      /* the globs of -f, one a line; NULL also stands for none */
    CONDITION_EXCLUDED,    /* those of -x */
    CONDITION_ENVIRONMENT, /* whatever else a user says matters, such as the compiler */
    CONDITION_COUNT
};

extern const char *const condition_keys[CONDITION_COUNT];

/* NULL if the profile does not tell. */
const char *condition_of(const struct profile *profile, enum condition condition);

/* Sorts globs, drops those that are empty or come twice, and gives them one a line. NULL if none is
 * left. The caller frees the text. */
char *condition_join_globs(char *const *globs);

/* The failure_ functions give the status of a command that failed, as "1" or "signal 9", or else
 * NULL. */

/* Reads mmrec's failure note in a folder, or beside a file. The caller frees the result. */
char *failure_noted_at(const char *path);
/* Likewise, from the first note beside any of the inputs. */
char *failure_noted_among(const struct inputs *inputs);
/* The status of one process. Use it only where the inputs have no folder, since a command may well
 * survive a child that fails. */
const char *failure_of_process(const struct profile *profile);

/* "exited with status 1" or "was killed by signal 9". The caller frees the text. */
char *failure_describe(const char *status);

bool inputs_have_folder(const struct inputs *inputs);

#endif
