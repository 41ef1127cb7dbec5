#include "decoder/symbols/recording.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "decoder/base/encoding.h"
#include "decoder/elf/regular_file.h"
#include "decoder/symbols/module_image.h"

#define LARGEST_TEXT_IN_MIB 256

enum {
    SECOND = 1000000000,
    BUILD_ID_DIGITS = 40,
    CLOCK_SLACK_IN_SECONDS = 2,
};

static int64_t to_nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

void recording_init(struct recording *recording, const char *path)
{
    *recording = (struct recording){
        .build_ids = g_hash_table_new(g_str_hash, g_str_equal),
        .images = module_images_create(),
        .texts = g_string_chunk_new(1 << 12),
        .contents = g_ptr_array_new_with_free_func(g_free),
    };
    locations_init(&recording->locations, &recording->last_location);
    names_init(&recording->warnings);
    const bool has_path = path && strcmp(path, "-") != 0;
    if (has_path) {
        g_autofree char *absolute = g_canonicalize_filename(path, NULL);
        recording->folder = g_path_get_dirname(absolute);
    }
    struct statx status;
    if (statx(has_path ? AT_FDCWD : STDIN_FILENO, has_path ? path : "", AT_EMPTY_PATH,
              STATX_TYPE | STATX_MTIME | STATX_BTIME, &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return;
    recording->ended = to_nanoseconds(status.stx_mtime);
    if (status.stx_mask & STATX_BTIME)
        recording->began = to_nanoseconds(status.stx_btime);
}

void recording_finish(struct recording *recording)
{
    names_finish(&recording->warnings);
    locations_finish(&recording->locations);
    g_ptr_array_unref(recording->contents);
    binary_cache_destroy(recording->images);
    g_hash_table_unref(recording->build_ids);
    g_string_chunk_free(recording->texts);
    g_free(recording->folder);
}

const char *recording_keep(struct recording *recording, const char *text)
{
    return text ? g_string_chunk_insert_const(recording->texts, text) : NULL;
}

const char *recording_keep_build_id(struct recording *recording, const struct build_id *id)
{
    char text[BUILD_ID_DIGITS + 1] = "";
    for (size_t i = 0; i < MIN(id->size, sizeof id->bytes); i++)
        g_snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
    return text[strspn(text, "0")] ? recording_keep(recording, text) : NULL;
}

void recording_add_build_id(struct recording *recording, const char *path,
                            const struct build_id *id)
{
    const char *text = recording_keep_build_id(recording, id);
    if (!text)
        return;
    void *earlier;
    const bool is_contested =
        g_hash_table_lookup_extended(recording->build_ids, path, NULL, &earlier) && earlier != text;
    g_hash_table_insert(recording->build_ids, g_string_chunk_insert_const(recording->texts, path),
                        is_contested ? NULL : g_string_chunk_insert_const(recording->texts, text));
}

const char *recording_build_id(const struct recording *recording, const char *path)
{
    return g_hash_table_lookup(recording->build_ids, path);
}

bool build_id_matches(const char *recorded, const char *whole)
{
    const size_t length = whole ? MIN(strlen(whole), (size_t)BUILD_ID_DIGITS) : 0;
    return length && strncmp(recorded, whole, length) == 0 &&
           !recorded[length + strspn(recorded + length, "0")];
}

/* perf's clock counts from the boot. Read as this boot's, it gives the date of the file. */
bool recording_is_of_this_boot(const struct recording *recording)
{
    const int64_t date = (g_get_real_time() - g_get_monotonic_time()) / G_USEC_PER_SEC +
                         (int64_t)(recording->time / SECOND);
    const int64_t began = recording->began ? recording->began : recording->ended;
    return date >= began / SECOND - CLOCK_SLACK_IN_SECONDS &&
           date <= recording->ended / SECOND + CLOCK_SLACK_IN_SECONDS;
}

bool recording_is_of_this_system(const struct recording *recording)
{
    /* A killed perf has not written the names. */
    if (!recording->host.name)
        return recording_is_of_this_boot(recording);
    struct utsname system;
    return uname(&system) == 0 && g_strcmp0(recording->host.name, system.nodename) == 0 &&
           g_strcmp0(recording->host.kernel_release, system.release) == 0;
}

const char *recording_advise_on_kernel(const char *id)
{
    return id ? "bring its symbols with `perf archive`"
              : "without a build id, read the original where it was recorded, before that machine "
                "restarts";
}

const char *recording_find_beside(struct recording *recording, const char *path)
{
    if (!recording->folder)
        return NULL;
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *beside = g_build_filename(recording->folder, name, NULL);
    return g_file_test(beside, G_FILE_TEST_IS_REGULAR) ? recording_keep(recording, beside) : NULL;
}

const char *recording_find_side_file(struct recording *recording, const char *path)
{
    const char *beside = recording_find_beside(recording, path);
    return beside ? beside : recording_keep(recording, path);
}

char *descriptor_read_text(int descriptor, size_t *size, GError **error)
{
    GString *text = encoding_read_text(descriptor, LARGEST_TEXT_IN_MIB << 20, error);
    if (!text)
        return NULL;
    *size = text->len;
    return g_string_free(text, FALSE);
}

char *recording_read_text(struct recording *recording, const char *path, size_t *size,
                          GError **error)
{
    const int descriptor = regular_file_open(path, error);
    if (descriptor < 0)
        return NULL;
    char *contents = descriptor_read_text(descriptor, size, error);
    close(descriptor);
    if (contents)
        g_ptr_array_add(recording->contents, contents);
    return contents;
}

void warnings_add(struct names *warnings, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    text_make_valid(text);
    names_intern(warnings, text->str);
}
