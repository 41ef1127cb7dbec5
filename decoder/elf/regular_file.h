/* Opens a file whose path came from another file, and so may name anything. */
#ifndef DECODER_ELF_REGULAR_FILE_H
#define DECODER_ELF_REGULAR_FILE_H

#include <errno.h>

#define REGULAR_FILE_OTHER_TYPE ENODEV

/* A descriptor for reading, or -1 with errno set. It opens no device and waits for no FIFO. */
int regular_file_open(const char *path);

/* The text of an errno value that regular_file_open() set. */
const char *regular_file_explain(int number);

#endif
