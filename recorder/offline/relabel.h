/* Gives new texts to virtual ids of a closed profile. */
#ifndef MMREC_OFFLINE_RELABEL_H
#define MMREC_OFFLINE_RELABEL_H

#include <stddef.h>
#include <stdint.h>

struct mmrec_new_label {
    uint64_t id;
    const char *text; /* UTF-8, with no control characters */
};

/* Appends the texts and their index entries, and touches no event. string_stream_size is that of
 * the profile so far. Returns 0, or a negative errno with the profile as it was. */
int mmrec_relabel(const char *path, uint64_t string_stream_size,
                  const struct mmrec_new_label *names, size_t count);

#endif
