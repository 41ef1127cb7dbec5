/* How a benchmark is recorded: as the options say, and otherwise as its baseline was. */
#ifndef TOOLS_MMPROF_CHECK_RECIPE_H
#define TOOLS_MMPROF_CHECK_RECIPE_H

#include "tools/mmprof/check/check_request.h"

struct recipe {
    char **options; /* mmrec's */
    char **command;
    char **environment;
    char *locale; /* as in struct benchmark */
    /* As in enum condition. `options` may choose fewer functions, with the same result. */
    char *chosen;
    char *excluded;
};

/* `baseline` may be NULL. */
void recipe_init(struct recipe *recipe, const struct check_request *request,
                 const struct benchmark *baseline, char **command);
/* Adds to PATH, to the command's paths and to the variables at least what `start` has over the
 * baseline's. The command still finds the same files. */
void recipe_pad(struct recipe *recipe, const struct run_start *baseline,
                const struct run_start *start);
void recipe_finish(struct recipe *recipe);

#endif
