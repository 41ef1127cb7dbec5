/* mmrec's command line. */
#ifndef TOOLS_MMREC_OPTIONS_H
#define TOOLS_MMREC_OPTIONS_H

#include "tools/record/base/request.h"

/* `request` must be zero, and the words must outlive it. */
bool request_parse(struct request *request, int count, char **words, GError **error);

#endif
