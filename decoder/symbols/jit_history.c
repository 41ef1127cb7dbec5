/* Most addresses only ever hold one function, which the map of each address's last code gives. For
 * a time before that code, the dump's changes are searched backward. */
#include "decoder/symbols/jit_history.h"

#include <fcntl.h>
#include <unistd.h>

struct source {
    char *path;
    int descriptor; /* or -1 */
    uint64_t until; /* the time of the fork, for an ancestor's */
    bool was_read;
    struct jitdump *dump;
    struct range_map *last_code; /* of struct jit_change */
};

struct jit_history {
    GArray *sources;
    struct jit_files files; /* all zeros until it is needed */
};

static void clear_source(void *pointer)
{
    struct source *source = pointer;
    range_map_clear(&source->last_code);
    jitdump_free(source->dump);
    if (source->descriptor >= 0)
        close(source->descriptor);
    g_free(source->path);
}

static struct jit_history *ensure(struct jit_history **history)
{
    if (!*history) {
        *history = g_new0(struct jit_history, 1);
        (*history)->sources = g_array_new(FALSE, FALSE, sizeof(struct source));
        g_array_set_clear_func((*history)->sources, clear_source);
    }
    return *history;
}

static void add_source(struct jit_history **history, const char *path, int descriptor,
                       uint64_t until)
{
    GArray *sources = ensure(history)->sources;
    for (guint i = 0; i < sources->len; i++) {
        const struct source *known = &g_array_index(sources, struct source, i);
        if (known->until == until && strcmp(known->path, path) == 0)
            return;
    }
    const struct source source = {g_strdup(path), fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                                  .until = until};
    g_array_append_val(sources, source);
}

void jit_history_add_dump(struct jit_history **history, const char *path, int descriptor)
{
    add_source(history, path, descriptor, UINT64_MAX);
}

bool jit_history_has_dump(const struct jit_history *history)
{
    return history && history->sources->len;
}

struct jit_history *jit_history_fork(const struct jit_history *parent, uint64_t time)
{
    struct jit_history *child = NULL;
    for (guint i = 0; parent && i < parent->sources->len; i++) {
        const struct source *source = &g_array_index(parent->sources, struct source, i);
        add_source(&child, source->path, source->descriptor, MIN(source->until, time));
    }
    return child;
}

void jit_history_clear(struct jit_history **history)
{
    if (!*history)
        return;
    g_array_unref((*history)->sources);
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

static void read_source(struct source *source, struct recording *recording)
{
    source->was_read = true;
    source->dump = jit_read_dump(recording, source->path, source->descriptor);
    for (guint i = 0; source->dump && i < source->dump->changes->len; i++) {
        struct jit_change *change = &g_array_index(source->dump->changes, struct jit_change, i);
        range_map_set(&source->last_code, change->code.start, change->code.size, change, 0);
    }
}

static struct jit_change *find_change(const struct source *source, uint64_t time, uint64_t address)
{
    const struct range *range = range_map_find(source->last_code, address);
    if (!range)
        return NULL;
    struct jit_change *changes = (void *)source->dump->changes->data;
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
    for (guint i = 0; i < (*history)->sources->len; i++) {
        struct source *source = &g_array_index((*history)->sources, struct source, i);
        if (!source->was_read)
            read_source(source, recording);
        struct jit_change *change = find_change(source, MIN(time, source->until), address);
        if (change && (!latest || change->time >= latest->time))
            latest = change;
    }
    return latest ? locations_intern_listed(&files->locations, &latest->code, CODE_OF_JIT) : NULL;
}
