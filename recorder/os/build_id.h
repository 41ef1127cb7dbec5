/* Finds the build id of code that is loaded, without a lock or a system call. */
#ifndef MMREC_OS_BUILD_ID_H
#define MMREC_OS_BUILD_ID_H

#include <stddef.h>

enum {
    MMREC_LONGEST_BUILD_ID = 64
};

/* Searches the contents of a PT_NOTE segment. Returns the id's size and points *id at its bytes, or
 * returns 0. */
size_t mmrec_build_id_in_notes(const unsigned char *notes, size_t size, size_t alignment,
                               const unsigned char **id);

/* That of the process's executable in hexadecimal; empty if it has none. */
void mmrec_build_id_of_program(char text[static 2 * MMREC_LONGEST_BUILD_ID + 1]);

#endif
