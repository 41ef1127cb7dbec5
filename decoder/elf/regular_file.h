/* Opens a file whose path came from another file, and so may name anything. */
#ifndef DECODER_ELF_REGULAR_FILE_H
#define DECODER_ELF_REGULAR_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

/* A descriptor for reading, or -1. It opens no device and waits for no FIFO. The error is a cause.
 */
int regular_file_open(const char *path, GError **error);

/* Judges the `result` and the `status` of a call of stat(). The error is a cause. */
bool regular_file_check(int result, const struct stat *status, GError **error);

#endif
