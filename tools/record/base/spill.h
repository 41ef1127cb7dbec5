/* Arrays of small records that may be too long for memory. Each array keeps one block in memory,
 * and the others in an unnamed file that the arrays share. */
#ifndef TOOLS_RECORD_BASE_SPILL_H
#define TOOLS_RECORD_BASE_SPILL_H

#include <stdint.h>

#include "decoder/base/error.h"

/* The first failure is kept, after which records read as zeros. */
struct spill_file {
    const char *folder; /* where the file is made, once it is needed */
    int descriptor;
    uint64_t size;
    int failure; /* an errno value */
};

struct spill_array {
    struct spill_file *file;
    uint64_t length; /* in records; the caller may lower it */
    GArray *block;   /* the records of block `block_number` */
    uint64_t block_number;
    bool is_dirty;
    GArray *offsets; /* of the blocks in the file */
};

void spill_file_init(struct spill_file *file, const char *folder);
/* False if a record was ever lost. */
bool spill_file_finish(struct spill_file *file, GError **error);

void spill_array_init(struct spill_array *array, struct spill_file *file, size_t record_size);
void spill_array_finish(struct spill_array *array);

void spill_array_append(struct spill_array *array, const void *record);
/* NULL past the end. Valid until the next call on the array. */
const void *spill_array_at(struct spill_array *array, uint64_t index);

static inline const void *spill_array_last(struct spill_array *array)
{
    return spill_array_at(array, array->length - 1);
}

#endif
