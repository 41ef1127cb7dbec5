/* How a benchmark is recorded: as the options say, and otherwise as its baseline was. */
#ifndef TOOLS_MMPROF_CHECK_RECIPE_H
#define TOOLS_MMPROF_CHECK_RECIPE_H

#include "tools/mmprof/check/check_request.h"

struct recipe {
    char **options; /* mmrec's */
    char **environment;
    char *locale; /* as in struct benchmark */
    /* As in enum condition. `options` may choose fewer functions, with the same result. */
    char *chosen;
    char *excluded;
};

/* `baseline` may be NULL. */
void recipe_init(struct recipe *recipe, const struct check_request *request,
                 const struct benchmark *baseline);
void recipe_finish(struct recipe *recipe);

#endif
