#include "tools/record/sampler/sample_ring.h"

#include <stdio.h>

#include "tools/record/base/folder.h"
#include "tools/record/base/replacement.h"
#include "tools/record/sampler/sample_folding.h"

struct ring_file {
    char *path;
    uint64_t size;
};

static struct ring_file *measure_file(char *path)
{
    struct ring_file *file = g_new(struct ring_file, 1);
    file->path = path;
    file->size = folder_measure_file(path);
    return file;
}

static void forget_file(void *pointer)
{
    struct ring_file *file = pointer;
    g_free(file->path);
    g_free(file);
}

static void add_part(struct sample_ring *ring, struct ring_file *part)
{
    g_queue_push_tail(&ring->parts, part);
    ring->size += part->size;
}

void sample_ring_add(struct sample_ring *ring, char *path)
{
    add_part(ring, measure_file(path));
}

void sample_ring_take(struct sample_ring *ring, struct sample_ring *from)
{
    if (from->totals)
        add_part(ring, g_steal_pointer(&from->totals));
    while (from->parts.length)
        add_part(ring, g_queue_pop_head(&from->parts));
    from->size = 0;
}

void sample_ring_clear(struct sample_ring *ring)
{
    g_clear_pointer(&ring->totals, forget_file);
    g_queue_clear_full(&ring->parts, forget_file);
    ring->size = 0;
}

bool sample_ring_bound(struct sample_ring *ring, uint64_t size, const char *folder,
                       const struct builder_process *process, GError **error)
{
    /* The totals may be larger than the ring, and writing them anew must not come to dominate. */
    if (ring->cannot_fold || ring->size <= size + (ring->totals ? ring->totals->size / 4 : 0))
        return true;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    if (ring->totals)
        g_ptr_array_add(paths, ring->totals->path);
    guint count = 0;
    uint64_t left = ring->size;
    for (const GList *link = ring->parts.head; left > size; link = link->next, count++) {
        const struct ring_file *part = link->data;
        if (left - part->size < size / 2)
            break;
        g_ptr_array_add(paths, part->path);
        left -= part->size;
    }
    if (!count)
        return true;
    bool is_one_process = process->id;
    char *path = replacement_carry_out(
        &(struct replacement){folder, "samples", paths, is_one_process || ring->totals, process,
                              sample_folding_fill, &is_one_process},
        error);
    ring->cannot_fold = !path;
    if (ring->cannot_fold)
        return false;
    g_clear_pointer(&ring->totals, forget_file);
    ring->totals = measure_file(path);
    while (count--)
        forget_file(g_queue_pop_head(&ring->parts));
    ring->size = left;
    return true;
}

bool sample_ring_copy(const struct sample_ring *ring, const char *folder, GError **error)
{
    for (const GList *link = ring->parts.head; link; link = link->next) {
        const struct ring_file *part = link->data;
        g_autofree char *target = folder_find_free_name(folder, part->path), *bytes = NULL;
        gsize size;
        if (!g_file_get_contents(part->path, &bytes, &size, error) ||
            !g_file_set_contents_full(target, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                      error))
            return false;
    }
    return true;
}

bool sample_ring_move(struct sample_ring *ring, const char *folder, GError **error)
{
    struct sample_ring all = {0};
    sample_ring_take(&all, ring);
    bool are_moved = true;
    for (const GList *link = all.parts.head; link; link = link->next) {
        const struct ring_file *file = link->data;
        g_autofree char *target = folder_find_free_name(folder, file->path);
        are_moved &= rename(file->path, target) == 0 || FAIL_WITH_ERRNO(error, "move", file->path);
    }
    sample_ring_clear(&all);
    return are_moved;
}
