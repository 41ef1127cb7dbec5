/* Puts the function hooks' object in the environment that the command inherits. */
#ifndef TOOLS_RECORD_PRELOAD_H
#define TOOLS_RECORD_PRELOAD_H

#include "decoder/error.h"

/* A failure changes nothing. */
bool preload_hooks(GError **error);

#endif
