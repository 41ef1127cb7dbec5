#include "recorder/offline/overlay.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "recorder/os/system.h"

void mmrec_overlay_finish(struct mmrec_overlay *overlay)
{
    while (overlay->count)
        mmrec_overlay_drop_last(overlay);
    free(overlay->patches);
    *overlay = (struct mmrec_overlay){0};
}

unsigned char *mmrec_overlay_add(struct mmrec_overlay *overlay, uint64_t offset, size_t size)
{
    if (overlay->count == overlay->capacity) {
        size_t capacity = overlay->capacity * 2 + 16;
        struct mmrec_patch *patches = realloc(overlay->patches, capacity * sizeof *patches);
        if (!patches)
            return NULL;
        overlay->patches = patches;
        overlay->capacity = capacity;
    }
    unsigned char *bytes = malloc(size);
    if (bytes)
        overlay->patches[overlay->count++] = (struct mmrec_patch){offset, size, bytes};
    return bytes;
}

void mmrec_overlay_drop_last(struct mmrec_overlay *overlay)
{
    free(overlay->patches[--overlay->count].bytes);
}

static uint64_t end_of(const struct mmrec_patch *patch)
{
    return patch->offset + patch->size;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct mmrec_patch *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

int mmrec_overlay_sort(struct mmrec_overlay *overlay)
{
    if (overlay->count)
        qsort(overlay->patches, overlay->count, sizeof *overlay->patches, compare_offsets);
    for (size_t i = 1; i < overlay->count; i++)
        if (overlay->patches[i].offset < end_of(&overlay->patches[i - 1]))
            return -EBADMSG;
    return 0;
}

static size_t first_ending_after(const struct mmrec_overlay *overlay, uint64_t offset)
{
    size_t low = 0, high = overlay->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(&overlay->patches[middle]) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool mmrec_overlay_covers(const struct mmrec_overlay *overlay, uint64_t offset)
{
    size_t i = first_ending_after(overlay, offset);
    return i < overlay->count && overlay->patches[i].offset <= offset;
}

int mmrec_overlay_read(const struct mmrec_overlay *overlay, int file, unsigned char *bytes,
                       size_t size, uint64_t offset)
{
    int64_t found = mmrec_system_read(file, bytes, size, offset);
    if (found < 0)
        return (int)found;
    memset(bytes + found, 0, size - (size_t)found);
    for (size_t i = first_ending_after(overlay, offset);
         i < overlay->count && overlay->patches[i].offset < offset + size; i++) {
        const struct mmrec_patch *patch = &overlay->patches[i];
        uint64_t from = patch->offset > offset ? patch->offset : offset;
        uint64_t to = end_of(patch) < offset + size ? end_of(patch) : offset + size;
        memcpy(bytes + (from - offset), patch->bytes + (from - patch->offset), (size_t)(to - from));
    }
    return 0;
}

int mmrec_overlay_apply(const struct mmrec_overlay *overlay, int file)
{
    /* Cutting first gives back preallocated space, which a full disk needs for the patches. */
    int error = mmrec_system_truncate(file, overlay->size);
    for (size_t i = 0; !error && i < overlay->count; i++)
        error = mmrec_system_write(file, overlay->patches[i].bytes, overlay->patches[i].size,
                                   overlay->patches[i].offset);
    return error;
}
