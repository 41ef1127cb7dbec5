/* A flight recorder on disk: closed profiles of samples, the oldest of which are added up into one.
 * Each file is whole at every moment, so the ring survives mmrec.
 *
 *     | totals | older | ... | newer |   becomes   | totals | ... | newer |
 */
#ifndef TOOLS_RECORD_SAMPLER_SAMPLE_RING_H
#define TOOLS_RECORD_SAMPLER_SAMPLE_RING_H

#include "decoder/base/error.h"
#include "recorder/offline/builder.h"

/* All zero is empty. */
struct sample_ring {
    GQueue parts;  /* the oldest first */
    uint64_t size; /* of those */
    struct ring_file *totals;
    bool cannot_fold;
};

/* Takes over the path of a closed profile. */
void sample_ring_add(struct sample_ring *ring, char *path);
/* Adds all the files of `from`, which is empty afterwards. */
void sample_ring_take(struct sample_ring *ring, struct sample_ring *from);
/* Forgets the files, and leaves them where they are. */
void sample_ring_clear(struct sample_ring *ring);

/* Adds the oldest parts up, in a profile of `process`, until about `size` bytes of parts are left.
 * An id of 0 means that they are of many processes. After a failure the ring keeps all its parts.
 */
bool sample_ring_bound(struct sample_ring *ring, uint64_t size, const char *folder,
                       const struct builder_process *process, GError **error);

/* Copies the parts into a folder. */
bool sample_ring_copy(const struct sample_ring *ring, const char *folder, GError **error);
/* Moves all the files into a folder, and clears the ring. */
bool sample_ring_move(struct sample_ring *ring, const char *folder, GError **error);

#endif
