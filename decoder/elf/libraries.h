/* The libraries that a program would load at its start. */
#ifndef DECODER_ELF_LIBRARIES_H
#define DECODER_ELF_LIBRARIES_H

#include "decoder/elf/binary.h"

/* The libraries' paths. This runs the program's loader, so it is only for a program that the user
 * means to run. The caller frees the list with g_strfreev. */
char **libraries_list(const struct binary *program);

enum recorder_use {
    RECORDER_UNUSED,
    RECORDER_LIKELY, /* the file is stripped, and has one of libmmrec's texts among its own */
    RECORDER_LINKED
};

/* Whether a file links libmmrec, dynamically or statically. */
enum recorder_use libraries_find_recorder(const struct binary *binary);

#endif
