/* mmrec --list: shows what would be probed. It needs no privileges. */
#ifndef TOOLS_RECORD_PROBES_PROBE_LISTING_H
#define TOOLS_RECORD_PROBES_PROBE_LISTING_H

#include "decoder/base/error.h"
#include "tools/record/base/request.h"

bool listing_print(const struct request *request, GError **error);

#endif
