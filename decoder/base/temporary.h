/* Files in TMPDIR for what is too large to hold in memory. */
#ifndef DECODER_BASE_TEMPORARY_H
#define DECODER_BASE_TEMPORARY_H

#include <glib.h>

/* The descriptor of an empty file that has no name, or -1. The error is a cause. */
int temporary_file_create(GError **error);

#endif
