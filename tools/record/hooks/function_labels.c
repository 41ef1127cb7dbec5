/* Reads a profile's index, and none of its events. recorder/hooks/protocol.h has the labels. */
#include "tools/record/hooks/function_labels.h"

#include "decoder/input/inputs.h"
#include "decoder/mm/strings.h"
#include "recorder/offline/relabel.h"

enum {
    LABEL,
    PATH,
    VERSION,
    FIELD_COUNT
};

struct job {
    const char *path;
    struct code_files *files;
    GError *reading_error; /* which is told when the recording is summed up */
    int failure;
};

/* NULL if the text is no function's, or if the function has no name. */
static char *find_name(struct code_files *files, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text, (const char[]){MM_ARGUMENT_SEPARATOR, '\0'}, 0);
    if (g_strv_length(fields) != FIELD_COUNT ||
        (!g_str_has_prefix(fields[VERSION], MMREC_BY_BUILD_ID) &&
         !g_str_has_prefix(fields[VERSION], MMREC_BY_TIME)))
        return NULL;
    const char *mark = g_strrstr(fields[LABEL], MMREC_ADDRESS_MARK);
    guint64 address;
    if (!mark || !g_ascii_string_to_unsigned(mark + strlen(MMREC_ADDRESS_MARK), 16, 0, G_MAXUINT64,
                                             &address, NULL))
        return NULL;
    g_autofree char *raw = code_files_name(files, fields[PATH], fields[VERSION], address);
    char *name = raw ? g_utf8_make_valid(raw, -1) : NULL;
    for (char *at = name; at && *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    return name;
}

static void gather(struct mm_file *file, struct code_files *files, GArray *names,
                   GStringChunk *texts)
{
    struct mm_strings strings;
    struct mm_index_cursor cursor;
    mm_strings_init(&strings, file);
    mm_index_cursor_init(&cursor, file);
    while (mm_index_cursor_next(&cursor)) {
        for (const struct mm_index_entry *entry = cursor.entries;
             entry < cursor.entries + cursor.count; entry++) {
            if (entry->id > MM_LAST_VIRTUAL_ID ||
                !mm_strings_expand(&strings, mm_direct_id(entry->offset), MM_EXPAND_ALL))
                continue;
            g_autofree char *text = find_name(files, strings.text->str);
            struct mmrec_new_name name = {entry->id, text ? g_string_chunk_insert(texts, text) : 0};
            if (text)
                g_array_append_val(names, name);
        }
    }
    mm_index_cursor_finish(&cursor);
    mm_strings_finish(&strings);
}

static bool rename_functions(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct job *job = context;
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct mmrec_new_name));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    struct mm_file file;
    if (mm_file_init(&file, profile) && file.version == MM_VERSION)
        gather(&file, job->files, names, texts);
    if (!profile->error && !file.is_damaged)
        job->failure =
            mmrec_rename(job->path, file.sizes[MM_STREAM_STRINGS], (void *)names->data, names->len);
    mm_file_finish(&file);
    return !profile->error;
}

bool names_resolve(const char *path, struct code_files *files, GError **error)
{
    struct job job = {.path = path, .files = files};
    struct inputs inputs;
    inputs_init(&inputs);
    inputs.is_skimmed = true;
    if (inputs_add(&inputs, path, &job.reading_error))
        inputs_visit(&inputs, rename_functions, &job, &job.reading_error);
    inputs_finish(&inputs);
    g_clear_error(&job.reading_error);
    errno = -job.failure;
    return !job.failure || FAIL_WITH_ERRNO(error, "add names to", path);
}
