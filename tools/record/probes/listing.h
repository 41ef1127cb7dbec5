/* mmrec --list: shows what would be probed. It needs no privileges. */
#ifndef TOOLS_RECORD_PROBES_LISTING_H
#define TOOLS_RECORD_PROBES_LISTING_H

#include "decoder/error.h"
#include "tools/record/request.h"

bool listing_print(const struct request *request, GError **error);

#endif
