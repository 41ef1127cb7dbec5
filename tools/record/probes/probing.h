/* The probes' engine: records an unmodified program through the uprobe collector. */
#ifndef TOOLS_RECORD_PROBES_PROBING_H
#define TOOLS_RECORD_PROBES_PROBING_H

#include "decoder/base/error.h"
#include "tools/record/base/request.h"

/* For --list: prints what would be probed, which needs no privileges. */
bool probing_list(const struct record_request *request, GError **error);

#endif
