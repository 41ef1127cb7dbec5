/* Puts one of mmrec's own objects in the environment that the command inherits. */
#ifndef TOOLS_RECORD_BASE_PRELOAD_H
#define TOOLS_RECORD_BASE_PRELOAD_H

#include "decoder/base/error.h"

/* Adds mmrec-NAME.so, whose source is in recorder/NAME/, to LD_PRELOAD. A failure changes nothing.
 */
bool preload_object(const char *name, GError **error);

#endif
