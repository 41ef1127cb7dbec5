/* What the user should know about the names in a recording, with each thing said once. */
#ifndef DECODER_SYMBOLS_WARNINGS_H
#define DECODER_SYMBOLS_WARNINGS_H

#include "decoder/base/names.h"

/* The warnings are the texts of a struct names. */
void warnings_add(struct names *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
