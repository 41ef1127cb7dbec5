/* mmrec --list. */
#ifndef TOOLS_RECORD_PROBES_LISTING_H
#define TOOLS_RECORD_PROBES_LISTING_H

#include "decoder/base/error.h"
#include "tools/record/base/request.h"

/* Prints what would be probed, which needs no privileges. */
bool listing_print(const struct record_request *request, GError **error);

#endif
