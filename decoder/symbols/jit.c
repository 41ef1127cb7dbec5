/* Replays jitdumps beside the recording. A perf map has no times, so its later lines win. */
#include "decoder/symbols/jit.h"

#include <fcntl.h>
#include <unistd.h>

#include "decoder/elf/binary.h"
#include "decoder/elf/mapping_guard.h"
#include "decoder/elf/regular_file.h"
#include "decoder/symbols/text_files.h"

struct dump_cursor {
    struct jitdump *dump;
    guint next;
};

struct perf_map {
    char *path;
    char *text;
    GArray *list;
    struct range_map *code;
};

static void free_dump(void *dump)
{
    jitdump_free(dump);
}

static void free_map(void *pointer)
{
    struct perf_map *map = pointer;
    if (!map)
        return;
    range_map_clear(&map->code);
    g_array_unref(map->list);
    g_free(map->text);
    g_free(map->path);
    g_free(map);
}

void jit_files_init(struct jit_files *files, struct recording *recording)
{
    files->recording = recording;
    files->dumps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_dump);
    files->maps = g_hash_table_new_full(NULL, NULL, NULL, free_map);
    locations_init(&files->locations, &recording->last_location);
}

void jit_files_finish(struct jit_files *files)
{
    g_hash_table_unref(files->dumps);
    g_hash_table_unref(files->maps);
    locations_finish(&files->locations);
}

void jit_state_clear(struct jit_state *state)
{
    range_map_clear(&state->code);
    if (state->cursors)
        g_array_unref(state->cursors);
    *state = (struct jit_state){0};
}

static void drop_foreign_times(struct recording *recording, struct jitdump *dump, const char *path)
{
    if (recording->host.has_monotonic_times && !dump->has_cycle_times)
        return;
    const size_t dropped = jitdump_drop_times(dump);
    if (dropped)
        warnings_add(&recording->warnings,
                     "%s is not on the recording's clock, so %zu functions that shared addresses "
                     "have no names; %s",
                     path, dropped,
                     dump->has_cycle_times ? "unset JITDUMP_USE_ARCH_TIMESTAMP"
                                           : "record with -k mono");
}

/* Opens `path` if `descriptor` is -1. NULL, with a warning, if it cannot be read. The result refers
 * to `path`. */
static struct jitdump *jit_read_dump(struct recording *recording, const char *path, int descriptor)
{
    g_autoptr(GError) error = NULL;
    const int opened = descriptor < 0 ? regular_file_open(path, &error) : descriptor;
    g_autoptr(GMappedFile) file =
        opened < 0 ? NULL : g_mapped_file_new_from_fd(opened, FALSE, &error);
    if (!file)
        warnings_add(&recording->warnings, "cannot read %s: %s, so its code has no names%s", path,
                     error->message, recording->is_live ? "" : "; put it beside the recording");
    if (opened >= 0 && opened != descriptor)
        close(opened);
    if (!file)
        return NULL;
    const uint8_t *contents = (const uint8_t *)g_mapped_file_get_contents(file);
    const size_t size = g_mapped_file_get_length(file);
    struct mapping_guard *guard = mapping_guard_add(contents, size);
    struct jitdump *dump = jitdump_parse(contents, size, path, &recording->warnings);
    mapping_guard_remove(guard);
    drop_foreign_times(recording, dump, path);
    return dump;
}

void jit_add_dump(struct jit_files *files, struct jit_state *state, const char *recorded_path)
{
    const char *path = recording_find_side_file(files->recording, recorded_path);
    if (!g_hash_table_contains(files->dumps, path))
        g_hash_table_insert(files->dumps, g_strdup(path),
                            jit_read_dump(files->recording, path, -1));
    const struct dump_cursor cursor = {g_hash_table_lookup(files->dumps, path), 0};
    if (!cursor.dump)
        return;
    if (!state->cursors)
        state->cursors = g_array_new(FALSE, FALSE, sizeof cursor);
    for (guint i = 0; i < state->cursors->len; i++)
        if (g_array_index(state->cursors, struct dump_cursor, i).dump == cursor.dump)
            return;
    g_array_append_val(state->cursors, cursor);
    state->has_more = true;
    state->next_time = 0;
}

static void apply(struct jit_state *state, struct jit_change *change)
{
    struct listed_code *code = &change->code;
    if (!code->name) {
        range_map_clear(&state->code);
        return;
    }
    const struct range *old =
        change->old_start ? range_map_find(state->code, change->old_start) : NULL;
    if (old && ((const struct listed_code *)old->owner)->name == code->name)
        range_map_set(&state->code, old->start, old->end - old->start, NULL, 0);
    range_map_set(&state->code, code->start, code->size, code, 0);
}

/* The change that comes next in any of the dumps, or NULL. */
static struct jit_change *find_next(const struct jit_state *state, struct dump_cursor **its_cursor)
{
    struct jit_change *first = NULL;
    for (guint i = 0; state->cursors && i < state->cursors->len; i++) {
        struct dump_cursor *cursor = &g_array_index(state->cursors, struct dump_cursor, i);
        if (cursor->next == cursor->dump->changes->len)
            continue;
        struct jit_change *change =
            &g_array_index(cursor->dump->changes, struct jit_change, cursor->next);
        if (!first || change->time < first->time) {
            first = change;
            *its_cursor = cursor;
        }
    }
    return first;
}

void jit_advance(struct jit_state *state, uint64_t time)
{
    struct dump_cursor *cursor = NULL;
    struct jit_change *change;
    for (; (change = find_next(state, &cursor)) && change->time <= time; cursor->next++)
        apply(state, change);
    state->has_more = change;
    state->next_time = change ? change->time : 0;
}

static const struct location *locate(struct jit_files *files, const struct range_map *code,
                                     uint64_t address)
{
    const struct range *range = range_map_find(code, address);
    return range ? locations_intern_listed(&files->locations, range->owner, CODE_OF_JIT) : NULL;
}

const struct location *jit_locate_dumped(struct jit_files *files, const struct jit_state *state,
                                         uint64_t address)
{
    return locate(files, state->code, address);
}

/* Only root samples the processes of other users. */
static const char *find_objection(const struct recording *recording, int descriptor, int64_t birth)
{
    struct stat status = {0};
    fstat(descriptor, &status);
    if (birth && file_version_of(&status).written < birth)
        return "it is older than the process that has its id";
    if (recording->is_live && geteuid() && status.st_uid != geteuid())
        return "it belongs to another user";
    return NULL;
}

static char *read_map_text(struct recording *recording, const char *path, int64_t birth,
                           size_t *size)
{
    g_autoptr(GError) cause = NULL;
    const int descriptor = regular_file_open(path, &cause);
    const char *objection = descriptor < 0 ? NULL : find_objection(recording, descriptor, birth);
    char *text =
        descriptor < 0 || objection ? NULL : descriptor_read_text(descriptor, size, &cause);
    if (objection)
        warnings_add(&recording->warnings, "%s is not used, since %s", path, objection);
    else if (cause && cause->code != ENOENT)
        warnings_add(&recording->warnings, "cannot read %s: %s, so its code has no names", path,
                     cause->message);
    if (descriptor >= 0)
        close(descriptor);
    return text;
}

static struct perf_map *read_map(struct recording *recording, uint32_t process, int64_t birth)
{
    g_autofree char *usual = g_strdup_printf("/tmp/perf-%u.map", process);
    const char *beside = recording_find_beside(recording, usual);
    size_t size;
    char *text = read_map_text(recording, beside ? beside : usual, birth, &size);
    if (!text)
        return NULL;
    struct perf_map *map = g_new(struct perf_map, 1);
    *map = (struct perf_map){g_strdup(beside ? beside : usual), .text = text};
    map->list = perf_map_parse(text, size, map->path, &recording->warnings);
    for (guint i = 0; i < map->list->len; i++) {
        struct listed_code *code = &g_array_index(map->list, struct listed_code, i);
        range_map_set(&map->code, code->start, code->size, code, 0);
    }
    return map;
}

const struct location *jit_locate_mapped(struct jit_files *files, uint32_t process, int64_t birth,
                                         uint64_t address)
{
    void *map;
    if (!g_hash_table_lookup_extended(files->maps, GUINT_TO_POINTER(process), NULL, &map)) {
        map = read_map(files->recording, process, birth);
        g_hash_table_insert(files->maps, GUINT_TO_POINTER(process), map);
    }
    return map ? locate(files, ((struct perf_map *)map)->code, address) : NULL;
}

/* In a jit_history, most addresses only ever hold one function, which the map of each address's
 * last code gives. For a time before that code, the dump's changes are searched backward. */

struct history_dump {
    char *path;
    int descriptor; /* or -1 */
    uint64_t until; /* the time of the fork, for an ancestor's */
    bool was_read;
    struct jitdump *dump;
    struct range_map *last_code; /* of struct jit_change */
};

struct jit_history {
    GArray *dumps;
    struct jit_files files; /* all zeros until it is needed */
};

static void clear_history_dump(void *pointer)
{
    struct history_dump *history_dump = pointer;
    range_map_clear(&history_dump->last_code);
    jitdump_free(history_dump->dump);
    if (history_dump->descriptor >= 0)
        close(history_dump->descriptor);
    g_free(history_dump->path);
}

static struct jit_history *ensure(struct jit_history **history)
{
    if (!*history) {
        *history = g_new0(struct jit_history, 1);
        (*history)->dumps = g_array_new(FALSE, FALSE, sizeof(struct history_dump));
        g_array_set_clear_func((*history)->dumps, clear_history_dump);
    }
    return *history;
}

static void add_history_dump(struct jit_history **history, const char *path, int descriptor,
                             uint64_t until)
{
    GArray *dumps = ensure(history)->dumps;
    for (guint i = 0; i < dumps->len; i++) {
        const struct history_dump *known = &g_array_index(dumps, struct history_dump, i);
        if (known->until == until && strcmp(known->path, path) == 0)
            return;
    }
    const struct history_dump history_dump = {g_strdup(path), fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                                              .until = until};
    g_array_append_val(dumps, history_dump);
}

void jit_history_add_dump(struct jit_history **history, const char *path, int descriptor)
{
    add_history_dump(history, path, descriptor, UINT64_MAX);
}

bool jit_history_has_dump(const struct jit_history *history)
{
    return history && history->dumps->len;
}

struct jit_history *jit_history_fork(const struct jit_history *parent, uint64_t time)
{
    struct jit_history *child = NULL;
    for (guint i = 0; parent && i < parent->dumps->len; i++) {
        const struct history_dump *history_dump =
            &g_array_index(parent->dumps, struct history_dump, i);
        add_history_dump(&child, history_dump->path, history_dump->descriptor,
                         MIN(history_dump->until, time));
    }
    return child;
}

void jit_history_clear(struct jit_history **history)
{
    if (!*history)
        return;
    g_array_unref((*history)->dumps);
    if ((*history)->files.recording)
        jit_files_finish(&(*history)->files);
    g_free(g_steal_pointer(history));
}

struct jit_files *jit_history_files(struct jit_history **history, struct recording *recording)
{
    struct jit_files *files = &ensure(history)->files;
    if (!files->recording)
        jit_files_init(files, recording);
    return files;
}

static void read_history_dump(struct history_dump *history_dump, struct recording *recording)
{
    history_dump->was_read = true;
    history_dump->dump = jit_read_dump(recording, history_dump->path, history_dump->descriptor);
    for (guint i = 0; history_dump->dump && i < history_dump->dump->changes->len; i++) {
        struct jit_change *change =
            &g_array_index(history_dump->dump->changes, struct jit_change, i);
        range_map_set(&history_dump->last_code, change->code.start, change->code.size, change, 0);
    }
}

static struct jit_change *find_change(const struct history_dump *history_dump, uint64_t time,
                                      uint64_t address)
{
    const struct range *range = range_map_find(history_dump->last_code, address);
    if (!range)
        return NULL;
    struct jit_change *changes = (void *)history_dump->dump->changes->data;
    size_t count = 0; /* of those up to the last code that are not after the time */
    for (size_t high = (size_t)((struct jit_change *)range->owner - changes) + 1; count < high;) {
        const size_t middle = count + (high - count) / 2;
        if (changes[middle].time <= time)
            count = middle + 1;
        else
            high = middle;
    }
    while (count--)
        if (address - changes[count].code.start < changes[count].code.size)
            return &changes[count];
    return NULL;
}

const struct location *jit_history_locate(struct jit_history **history, struct recording *recording,
                                          uint64_t time, uint64_t address)
{
    struct jit_files *files = jit_history_files(history, recording);
    struct jit_change *latest = NULL;
    for (guint i = 0; i < (*history)->dumps->len; i++) {
        struct history_dump *history_dump =
            &g_array_index((*history)->dumps, struct history_dump, i);
        if (!history_dump->was_read)
            read_history_dump(history_dump, recording);
        struct jit_change *change =
            find_change(history_dump, MIN(time, history_dump->until), address);
        if (change && (!latest || change->time >= latest->time))
            latest = change;
    }
    return latest ? locations_intern_listed(&files->locations, &latest->code, CODE_OF_JIT) : NULL;
}
