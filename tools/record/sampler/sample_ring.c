#include "tools/record/sampler/sample_ring.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/record/base/folder.h"
#include "tools/record/sampler/sample_folding.h"

struct ring_file {
    char *path;
    uint64_t size;
};

static struct ring_file *measure_file(char *path)
{
    struct stat status;
    struct ring_file *file = g_new(struct ring_file, 1);
    file->path = path;
    file->size = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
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

/* The totals are written in a folder that readers pass over, and take the place of the first path.
 * The others go just before, so that no sample ever counts twice. */
static bool replace_by_totals(const GPtrArray *paths, const char *folder,
                              const struct builder_process *process, GError **error)
{
    g_autofree char *draft = g_build_filename(folder, MM_DRAFT_FOLDER "-totals", NULL);
    if (mkdir(draft, 0700) != 0)
        return FAIL_WITH_ERRNO(error, "create", draft);
    struct builder *builder;
    int failure = builder_create(&builder, draft, process);
    g_autofree char *path = g_strdup(builder_path(builder));
    bool is_whole = !failure && sample_folding_add(paths, process->id, builder, error);
    failure = failure ? failure : builder_close(builder);
    if (failure)
        is_whole = FAIL(error, -failure, "%s", builder_explain(failure));
    for (guint i = 1; is_whole && i < paths->len; i++)
        unlink(paths->pdata[i]);
    is_whole =
        is_whole && (rename(path, paths->pdata[0]) == 0 || FAIL_WITH_ERRNO(error, "rename", path));
    if (!is_whole && path)
        unlink(path);
    rmdir(draft);
    return is_whole;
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
    ring->cannot_fold = !replace_by_totals(paths, folder, process, error);
    if (ring->cannot_fold)
        return false;
    struct ring_file *totals = measure_file(g_strdup(paths->pdata[0]));
    g_clear_pointer(&ring->totals, forget_file);
    ring->totals = totals;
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
