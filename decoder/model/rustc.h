/* Everything that mmprof knows about rustc: its event kinds and its command line. */
#ifndef DECODER_MODEL_RUSTC_H
#define DECODER_MODEL_RUSTC_H

#include "decoder/model/kind.h"

extern const struct extra_column extra_columns[EXTRA_COLUMN_LIMIT];

/* NULL unless name is one of rustc's kinds with a meaning of its own. */
const struct kind *rustc_find_kind(const char *name);

/* The value of --crate-name in a command line, to be freed; or NULL. */
char *rustc_crate_name(const char *command);

#endif
