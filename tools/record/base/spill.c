/* The file lies in the recording's folder, since TMPDIR may be memory. */
#include "tools/record/base/spill.h"

#include <fcntl.h>
#include <unistd.h>

#include "recorder/os/disk_reserve.h"

enum {
    BLOCK_LENGTH = 512 /* records */
};

void spill_file_init(struct spill_file *file, const char *folder)
{
    *file = (struct spill_file){.folder = folder, .descriptor = -1};
}

bool spill_file_finish(struct spill_file *file, GError **error)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    errno = file->failure;
    return !file->failure || FAIL_WITH_ERRNO(error, "use a temporary file in", file->folder);
}

void spill_array_init(struct spill_array *array, struct spill_file *file, size_t record_size)
{
    *array = (struct spill_array){.file = file,
                                  .block = g_array_new(FALSE, TRUE, (guint)record_size),
                                  .offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void spill_array_finish(struct spill_array *array)
{
    g_array_unref(array->block);
    g_array_unref(array->offsets);
}

static void check_transfer(struct spill_file *file, ssize_t done, size_t size)
{
    if (done != (ssize_t)size && !file->failure)
        file->failure = done < 0 ? errno : ENOSPC;
}

static void store_block(struct spill_array *array, size_t size)
{
    struct spill_file *file = array->file;
    if (file->descriptor < 0 && !file->failure) {
        g_autofree char *path = g_build_filename(file->folder, "spill-XXXXXX", NULL);
        file->descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (file->descriptor < 0 || unlink(path) != 0)
            file->failure = errno;
    }
    if (array->block_number == array->offsets->len) {
        g_array_append_val(array->offsets, file->size);
        file->size += size;
    }
    if (!file->failure &&
        mmrec_disk_room(file->descriptor, mmrec_disk_reserve(file->descriptor)) < size)
        file->failure = ENOSPC;
    const off_t offset = (off_t)g_array_index(array->offsets, uint64_t, array->block_number);
    if (!file->failure)
        check_transfer(file, pwrite(file->descriptor, array->block->data, size, offset), size);
}

static char *find_record(struct spill_array *array, uint64_t index)
{
    const size_t record_size = g_array_get_element_size(array->block);
    const size_t size = record_size * BLOCK_LENGTH;
    const uint64_t number = index / BLOCK_LENGTH;
    if (number != array->block_number) {
        g_array_set_size(array->block, BLOCK_LENGTH);
        if (array->is_dirty)
            store_block(array, size);
        array->is_dirty = false;
        array->block_number = number;
        if (number < array->offsets->len) {
            const off_t offset = (off_t)g_array_index(array->offsets, uint64_t, number);
            check_transfer(array->file,
                           pread(array->file->descriptor, array->block->data, size, offset), size);
        }
        if (array->file->failure)
            memset(array->block->data, 0, size);
    }
    const guint place = (guint)(index % BLOCK_LENGTH);
    if (place >= array->block->len)
        g_array_set_size(array->block, place + 1);
    return array->block->data + place * record_size;
}

void spill_array_append(struct spill_array *array, const void *record)
{
    memcpy(find_record(array, array->length++), record, g_array_get_element_size(array->block));
    array->is_dirty = true;
}

const void *spill_array_at(struct spill_array *array, uint64_t index)
{
    return index < array->length ? find_record(array, index) : NULL;
}
