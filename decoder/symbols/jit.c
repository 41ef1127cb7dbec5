/* Replays jitdumps beside the recording. A perf map has no times, so its later lines win. */
#include "decoder/symbols/jit.h"

#include <unistd.h>

#include "decoder/elf/regular_file.h"
#include "decoder/symbols/jitdump.h"
#include "decoder/symbols/text_files.h"

struct cursor {
    struct jitdump *dump;
    guint next;
};

struct perf_map {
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
    g_free(map);
}

void jit_files_init(struct jit_files *files, struct recording *recording)
{
    *files = (struct jit_files){recording,
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_dump),
                                g_hash_table_new_full(NULL, NULL, NULL, free_map)};
}

void jit_files_finish(struct jit_files *files)
{
    g_hash_table_unref(files->dumps);
    g_hash_table_unref(files->maps);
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

static struct jitdump *read_dump(struct recording *recording, const char *path)
{
    g_autoptr(GError) error = NULL;
    const int descriptor = regular_file_open(path);
    g_autoptr(GMappedFile) file =
        descriptor < 0 ? NULL : g_mapped_file_new_from_fd(descriptor, FALSE, &error);
    if (!file)
        warnings_add(&recording->warnings,
                     "cannot read %s: %s, so its code has no names; put it beside the recording",
                     path, error ? error->message : regular_file_explain(errno));
    if (descriptor >= 0)
        close(descriptor);
    if (!file)
        return NULL;
    struct jitdump *dump =
        jitdump_parse((const uint8_t *)g_mapped_file_get_contents(file),
                      g_mapped_file_get_length(file), path, &recording->warnings);
    drop_foreign_times(recording, dump, path);
    return dump;
}

void jit_add_dump(struct jit_files *files, struct jit_state *state, const char *recorded_path)
{
    const char *path = recording_find_side_file(files->recording, recorded_path);
    if (!g_hash_table_contains(files->dumps, path))
        g_hash_table_insert(files->dumps, g_strdup(path), read_dump(files->recording, path));
    const struct cursor cursor = {g_hash_table_lookup(files->dumps, path), 0};
    if (!cursor.dump)
        return;
    if (!state->cursors)
        state->cursors = g_array_new(FALSE, FALSE, sizeof cursor);
    for (guint i = 0; i < state->cursors->len; i++)
        if (g_array_index(state->cursors, struct cursor, i).dump == cursor.dump)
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
static struct jit_change *find_next(const struct jit_state *state, struct cursor **its_cursor)
{
    struct jit_change *first = NULL;
    for (guint i = 0; state->cursors && i < state->cursors->len; i++) {
        struct cursor *cursor = &g_array_index(state->cursors, struct cursor, i);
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
    struct cursor *cursor = NULL;
    struct jit_change *change;
    for (; (change = find_next(state, &cursor)) && change->time <= time; cursor->next++)
        apply(state, change);
    state->has_more = change;
    state->next_time = change ? change->time : 0;
}

static uint32_t look_up(struct jit_files *files, const struct range_map *code, uint64_t address)
{
    const struct range *range = range_map_find(code, address);
    return range ? frames_intern_listed(&files->recording->frames, range->owner, CODE_OF_JIT)
                 : NO_FRAME;
}

uint32_t jit_look_up_dumped(struct jit_files *files, const struct jit_state *state,
                            uint64_t address)
{
    return look_up(files, state->code, address);
}

static struct perf_map *read_map(struct recording *recording, uint32_t process)
{
    g_autofree char *usual = g_strdup_printf("/tmp/perf-%u.map", process);
    const char *path = recording_find_side_file(recording, usual);
    size_t size;
    char *text = recording_read_text(recording, path, &size);
    if (!text) {
        if (errno != ENOENT)
            warnings_add(&recording->warnings, "cannot read %s: %s, so its code has no names", path,
                         regular_file_explain(errno));
        return NULL;
    }
    struct perf_map *map = g_new0(struct perf_map, 1);
    map->list = perf_map_parse(text, size, path, &recording->warnings);
    for (guint i = 0; i < map->list->len; i++) {
        struct listed_code *code = &g_array_index(map->list, struct listed_code, i);
        range_map_set(&map->code, code->start, code->size, code, 0);
    }
    return map;
}

uint32_t jit_look_up_mapped(struct jit_files *files, uint32_t process, uint64_t address)
{
    void *map;
    if (!g_hash_table_lookup_extended(files->maps, GUINT_TO_POINTER(process), NULL, &map)) {
        map = read_map(files->recording, process);
        g_hash_table_insert(files->maps, GUINT_TO_POINTER(process), map);
    }
    return map ? look_up(files, ((struct perf_map *)map)->code, address) : NO_FRAME;
}
