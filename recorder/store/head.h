/* The first extent of a profile: the streams' headers, the vocabulary, and metadata that calls
 * the profile incomplete until the trailer says otherwise. */
#ifndef MMREC_STORE_HEAD_H
#define MMREC_STORE_HEAD_H

#include "counters/counter.h"
#include "recorder/mmrec.h"
#include "recorder/store/side.h"

enum {
    MMREC_LARGEST_HEAD = 256 * 1024,
    MMREC_METADATA_SIZE = 896,
    MMREC_JSON_EXPANSION = 6, /* bytes of an escape */
};

/* What the metadata says beyond the head's part of it. */
struct mmrec_verdict {
    uint64_t description;
    uint64_t lost;
    bool complete;
    uint64_t sums; /* these four are left out where they are 0 */
    uint64_t summed_below;
    uint64_t overwritten;
    uint64_t inode;
    /* If not 0, the time that has become time 0. The other three are as in struct mmrec_side_ring.
     */
    uint64_t origin;
    uint64_t monotonic_start;
    uint64_t start_time;
    uint64_t later_metadata;
};

/* What a flight recorder needs to know of the head. */
struct mmrec_head_facts {
    uint64_t start_time;
    uint64_t later_metadata;
};

/* Writes the head, and notes it in header. options has every member filled in but command, where
 * NULL means this process's. */
int mmrec_head_write(int file, const struct mmrec_options *options,
                     const struct mmrec_counter *counter, struct mmrec_side_header *header,
                     struct mmrec_head_facts *facts);

/* The metadata string as things stand, with its end mark. Returns its size. */
size_t mmrec_metadata_encode(unsigned char text[static MMREC_METADATA_SIZE],
                             const struct mmrec_side_header *header,
                             const struct mmrec_verdict *verdict);

/* Writes `"NAME":"VALUE",` with at most longest bytes of the value. Returns its size. */
size_t mmrec_metadata_encode_member(unsigned char *text, const char *name, const char *value,
                                    size_t longest);

#endif
