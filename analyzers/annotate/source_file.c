/* Lines are numbered as a C compiler numbers them: LF, CRLF and CR each end one. */
#include "analyzers/annotate/source_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/costs/location_set.h"
#include "decoder/base/encoding.h"
#include "decoder/elf/regular_file.h"

enum {
    SIZE_LIMIT_IN_MIB = 64
};

struct file_times file_times_of(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return (struct file_times){UINT64_MAX, UINT64_MAX};
    const uint64_t modified = nanoseconds_of(status.st_mtim);
    return (struct file_times){modified, MAX(modified, nanoseconds_of(status.st_ctim))};
}

static void split_lines(struct source_file *file, const char *at, size_t size)
{
    const char *const end = at + size;
    g_autoptr(GString) text = g_string_new(NULL);
    file->lines = g_array_new(false, false, sizeof(struct numbered_text));
    while (at < end) {
        const char *stop = at;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        text_make_valid(g_string_append_len(g_string_truncate(text, 0), at, stop - at));
        const struct numbered_text line = {file->lines->len + 1,
                                           g_string_chunk_insert(file->texts, text->str)};
        g_array_append_val(file->lines, line);
        at = stop == end ? end : stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
    }
}

/* A file of /proc, whose size is 0, is not read. */
static char *read_lines(struct source_file *file, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return g_strdup(g_strerror(errno));
    if (status.st_size > SIZE_LIMIT_IN_MIB << 20)
        return g_strdup_printf("it is larger than %d MiB", SIZE_LIMIT_IN_MIB);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) content =
        status.st_size ? encoding_read_text(descriptor, SIZE_LIMIT_IN_MIB << 20, &cause)
                       : g_string_new(NULL);
    if (cause)
        return g_strdup(cause->message);
    file->times = file_times_of(descriptor);
    split_lines(file, content->str, content->len);
    return NULL;
}

struct source_file *source_file_read(const char *path)
{
    struct source_file *file = g_new0(struct source_file, 1);
    file->texts = g_string_chunk_new(4096);
    g_autoptr(GError) error = NULL;
    const int descriptor = regular_file_open(path, &error);
    g_autofree char *cause =
        descriptor < 0 ? g_strdup(error->message) : read_lines(file, descriptor);
    if (descriptor >= 0)
        close(descriptor);
    if (cause)
        file->problem = g_strconcat("cannot read the source: ", cause, NULL);
    return file;
}

void source_file_free(struct source_file *file)
{
    g_clear_pointer(&file->lines, g_array_unref);
    g_string_chunk_free(file->texts);
    g_free(file->problem);
    g_free(file);
}
