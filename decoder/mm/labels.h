/* Finds the label of an event id, which every event needs, without reading its arguments. */
#ifndef DECODER_MM_LABELS_H
#define DECODER_MM_LABELS_H

#include "decoder/base/hash.h"
#include "decoder/mm/strings.h"

enum {
    /* What the table holds for a virtual id. */
    MM_LABEL_UNMAPPED,
    MM_LABEL_PUT_OFF,
    MM_LABEL_BASE, /* plus the label */

    MM_RECENT_LABEL_BITS = 13,
    MM_RECENT_TEXT_BITS = 10,
};

struct mm_recent_label {
    uint64_t id;
    uint32_t label;
};

struct mm_recent_text {
    const char *text; /* the catalog's */
    uint32_t length;
    uint32_t label;
};

struct mm_labels {
    struct mm_strings *strings;
    struct mm_id_table virtual_ids;
    uint64_t metadata_id; /* the direct id of the metadata, or 0 */
    struct mm_recent_label recent[1 << MM_RECENT_LABEL_BITS];     /* direct ids, by hash */
    struct mm_recent_text recent_texts[1 << MM_RECENT_TEXT_BITS]; /* by hash */
};

/* Reads the index. `labels` must be all zero, which mm_labels_finish() accepts too. */
void mm_labels_init(struct mm_labels *labels, struct mm_strings *strings);
void mm_labels_finish(struct mm_labels *labels);

uint32_t mm_labels_resolve(struct mm_labels *labels, uint64_t id);

#define MM_NO_LABEL UINT32_MAX

/* For the prefetch thread, while the main thread finds labels: the label if it is at hand, or
 * MM_NO_LABEL. */
static inline uint32_t mm_labels_peek(const struct mm_labels *labels, uint64_t id)
{
    if (id >= labels->virtual_ids.flat_size)
        return MM_NO_LABEL;
    const uint32_t stored = __atomic_load_n(&labels->virtual_ids.flat[id], __ATOMIC_RELAXED);
    return stored >= MM_LABEL_BASE ? stored - MM_LABEL_BASE : MM_NO_LABEL;
}

/* Always a valid label, even after a failure, which sets profile->error. */
static inline uint32_t mm_labels_find(struct mm_labels *labels, uint64_t id)
{
    if (id < labels->virtual_ids.flat_size) {
        uint32_t stored = labels->virtual_ids.flat[id];
        if (G_LIKELY(stored >= MM_LABEL_BASE))
            return stored - MM_LABEL_BASE;
    } else {
        const struct mm_recent_label *recent =
            &labels->recent[hash_to_bits(id, MM_RECENT_LABEL_BITS)];
        if (G_LIKELY(recent->id == id))
            return recent->label;
    }
    return mm_labels_resolve(labels, id);
}

#endif
