/* Follows each process's mappings, and remembers the latest answers. An answer is filed under the
 * version of its space, which is new after each change, so nothing ever has to be struck out. */
#include "decoder/symbols/resolver.h"

#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "decoder/base/hash.h"
#include "decoder/elf/mapping_guard.h"
#include "decoder/symbols/kernel_symbols.h"
#include "decoder/symbols/module.h"
#include "decoder/symbols/recording.h"
#include "decoder/symbols/text_files.h"
#include "decoder/symbols/unwind.h"

#define DELETED " (deleted)"

enum {
    ANSWER_BITS = 15,
    /* A search for unused modules visits every space, so one comes after this share has ended. */
    SPACES_PER_SEARCH = 8,
    /* Files are dated by the kernel's tick, and so is the start of a process in /proc. */
    DATE_SLACK_IN_NS = 30000000,
    NS_PER_US = 1000,
};

/* A process's start date tells its perf map from those of earlier processes with the same id. Dates
 * are in ns since the epoch. */

#define SECOND INT64_C(1000000000)
#define CLOCK_SLACK (2 * SECOND)
#define COPY_SLACK (SECOND * 24 * 60 * 60)

/* The date of a time on one of this boot's clocks. */
static int64_t date_of_clock_time(clockid_t clock, uint64_t time)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (g_get_real_time() - now.tv_sec * G_USEC_PER_SEC) * NS_PER_US - now.tv_nsec +
           (int64_t)time;
}

/* The start date of a running process; 0 if there is no such process. */
static int64_t read_birth(uint32_t process)
{
    enum {
        START_FIELD = 20 /* in /proc/PID/stat, counted from the parenthesis that ends the name */
    };
    g_autofree char *path = g_strdup_printf("/proc/%u/stat", process), *text = NULL;
    const char *rest = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(rest ? rest : "", " ", 0);
    if (g_strv_length(fields) <= START_FIELD)
        return 0;
    const uint64_t tick = (uint64_t)(G_USEC_PER_SEC * NS_PER_US / sysconf(_SC_CLK_TCK));
    return date_of_clock_time(CLOCK_BOOTTIME,
                              g_ascii_strtoull(fields[START_FIELD], NULL, 10) * tick);
}

/* When the recording began, if that was in this boot; or 0. A pipe has no dates, but one from a
 * running perf has samples that are no older than its reader. */
static int64_t find_beginning(const struct recording *recording, int64_t sampled)
{
    if (recording->ended)
        return recording->began <= recording->ended && recording_is_of_this_boot(recording)
                   ? recording->began
                   : 0;
    const int64_t reader = read_birth((uint32_t)getpid());
    const bool is_fresh =
        sampled >= reader - CLOCK_SLACK && sampled <= g_get_real_time() * NS_PER_US + CLOCK_SLACK;
    return is_fresh && (!recording->host.name || recording_is_of_this_system(recording)) ? reader
                                                                                         : 0;
}

/* A date that a process of a perf.data did not start before, or 0. It `is_new` if the recording has
 * its fork or exec. */
static int64_t estimate_birth_from_dates(const struct recording *recording, uint32_t process,
                                         bool is_new)
{
    const int64_t sampled =
        date_of_clock_time(CLOCK_MONOTONIC, MIN(recording->time, INT64_MAX / 2));
    const int64_t began = find_beginning(recording, sampled);
    /* The dates of a copy say when it was made, and its side files may have been copied earlier. */
    if (!began)
        return is_new && recording->ended ? recording->ended - COPY_SLACK : 0;
    if (is_new)
        return began - CLOCK_SLACK;
    const int64_t running = read_birth(process);
    return (running && running <= began ? running : date_of_clock_time(CLOCK_BOOTTIME, 0)) -
           CLOCK_SLACK;
}

struct answer {
    uint64_t address;
    uint64_t version;
    const struct location *location;
};

struct resolver {
    struct recording recording;
    struct kernel_symbols *kernel;
    struct jit_files jit_files;
    GHashTable *modules;
    GHashTable *spaces;       /* by process id */
    GHashTable *marker_paths; /* of the files that have been read */
    int64_t creation;         /* the date of resolver_create_live() */
    unsigned ended_count;     /* of processes, since the last search for unused modules */
    uint64_t kernel_version;
    uint64_t last_version;
    struct answer answers[1 << ANSWER_BITS];
};

static void empty_space(struct space *space)
{
    range_map_clear(&space->files);
    range_map_clear(&space->anonymous);
    jit_state_clear(&space->jit);
    jit_history_clear(&space->history);
}

static void free_space(void *space)
{
    empty_space(space);
    g_free(space);
}

struct resolver *resolver_create(const char *path)
{
    struct resolver *resolver = g_new0(struct resolver, 1);
    recording_init(&resolver->recording, path);
    resolver->kernel = kernel_symbols_create(&resolver->recording);
    jit_files_init(&resolver->jit_files, &resolver->recording);
    resolver->modules = modules_create();
    resolver->spaces = g_hash_table_new_full(NULL, NULL, NULL, free_space);
    resolver->marker_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    resolver->kernel_version = ++resolver->last_version;
    return resolver;
}

struct resolver *resolver_create_live(void)
{
    struct resolver *resolver = resolver_create(NULL);
    struct utsname system;
    uname(&system);
    resolver_set_host(
        resolver, &(struct recording_host){system.machine, system.nodename, system.release, true});
    resolver->recording.began = resolver->recording.ended = 0;
    resolver->recording.is_live = true;
    resolver->creation = g_get_real_time() * NS_PER_US;
    mapping_guards_enable();
    return resolver;
}

void resolver_use_debuginfod(struct resolver *resolver)
{
    const char *obstacle = debuginfod_find_obstacle();
    if (obstacle)
        warnings_add(&resolver->recording.warnings, "cannot use debuginfod: %s", obstacle);
    resolver->recording.uses_debuginfod = !obstacle;
}

void resolver_destroy(struct resolver *resolver)
{
    if (!resolver)
        return;
    g_hash_table_unref(resolver->marker_paths);
    g_hash_table_unref(resolver->spaces);
    g_hash_table_unref(resolver->modules);
    jit_files_finish(&resolver->jit_files);
    kernel_symbols_destroy(resolver->kernel);
    recording_finish(&resolver->recording);
    g_free(resolver);
}

void resolver_set_host(struct resolver *resolver, const struct recording_host *host)
{
    struct recording *recording = &resolver->recording;
    recording->host = (struct recording_host){
        recording_keep(recording, host->architecture), recording_keep(recording, host->name),
        recording_keep(recording, host->kernel_release), host->has_monotonic_times};
}

/* The kernel adds a suffix to the path of a file that has lost its name. */
static char *copy_path(const char *path)
{
    return g_strndup(path, strlen(path) - (g_str_has_suffix(path, DELETED) ? strlen(DELETED) : 0));
}

void resolver_expect_build_id(struct resolver *resolver, const char *path,
                              const struct build_id *id)
{
    g_autofree char *plain = copy_path(path);
    recording_add_build_id(&resolver->recording, plain, id);
}

struct space *resolver_space(struct resolver *resolver, uint32_t process)
{
    struct space *space = g_hash_table_lookup(resolver->spaces, GUINT_TO_POINTER(process));
    if (!space) {
        space = g_new(struct space, 1);
        *space = (struct space){.version = ++resolver->last_version, .process = process};
        g_hash_table_insert(resolver->spaces, GUINT_TO_POINTER(process), space);
    }
    return space;
}

static bool is_named(const char *path, const char *prefix, const char *suffix)
{
    const char *slash = strrchr(path, '/');
    return slash && g_str_has_prefix(slash + 1, prefix) && g_str_has_suffix(slash, suffix);
}

void resolver_map_open(struct resolver *resolver, struct space *space,
                       const struct mapping *recorded, int descriptor)
{
    struct recording *recording = &resolver->recording;
    g_autofree char *path = copy_path(recorded->path);
    struct mapping mapping = *recorded;
    mapping.path = path;
    if (recording->is_live && !space->birth) {
        /* The process's fork was not seen. If the process has ended already, it was the command. */
        const int64_t birth = read_birth(space->process);
        space->birth = space->first_birth = (birth ? birth : resolver->creation) - DATE_SLACK_IN_NS;
    }
    /* A JIT maps its dump only so that the recording has the path. */
    if (is_named(path, "jit-", ".dump")) {
        if (recording->is_live)
            jit_history_add_dump(&space->history, path, descriptor);
        else
            jit_add_dump(&resolver->jit_files, &space->jit, path);
        mapping.is_data = true;
    }
    struct mapped_module *module =
        mapping.is_data ? NULL : modules_intern(resolver->modules, recording, &mapping, descriptor);
    range_map_set(&space->files, mapping.start, mapping.size, module,
                  mapping.start - mapping.offset);
    range_map_set(&space->anonymous, mapping.start, mapping.size,
                  module || mapping.is_data ? NULL : resolver, space->process);
    space->version = ++resolver->last_version;
}

void resolver_map(struct resolver *resolver, struct space *space, const struct mapping *recorded)
{
    resolver_map_open(resolver, space, recorded, -1);
}

static void advance(struct resolver *resolver, struct space *space, uint64_t time)
{
    jit_advance(&space->jit, time);
    space->version = ++resolver->last_version;
}

void resolver_fork(struct resolver *resolver, struct space *parent, struct space *child,
                   uint64_t time)
{
    if (parent == child)
        return;
    if (jit_is_behind(&parent->jit, time))
        advance(resolver, parent, time);
    resolver_exec(resolver, child);
    child->files = range_map_copy(parent->files);
    child->anonymous = range_map_copy(parent->anonymous);
    child->jit.code = range_map_copy(parent->jit.code);
    child->history = jit_history_fork(parent->history, time);
    /* perf makes up a fork without a time for each process that was there before it. */
    child->is_new = time;
    if (resolver->recording.is_live) {
        child->birth = date_of_clock_time(CLOCK_MONOTONIC, time) - DATE_SLACK_IN_NS;
        child->first_birth = parent->first_birth;
    }
}

void resolver_exec(struct resolver *resolver, struct space *space)
{
    empty_space(space);
    space->is_new = true;
    space->version = ++resolver->last_version;
}

static void mark_as_used(void *owner)
{
    struct mapped_module *module = owner;
    module->last_use = module->recording->round;
}

void resolver_forget(struct resolver *resolver, uint32_t process)
{
    g_hash_table_remove(resolver->spaces, GUINT_TO_POINTER(process));
    if (++resolver->ended_count < g_hash_table_size(resolver->spaces) / SPACES_PER_SEARCH)
        return;
    resolver->ended_count = 0;
    resolver->recording.round++;
    GHashTableIter spaces;
    g_hash_table_iter_init(&spaces, resolver->spaces);
    for (void *space; g_hash_table_iter_next(&spaces, NULL, &space);)
        range_map_visit(((struct space *)space)->files, mark_as_used);
    modules_evict(resolver->modules, &resolver->recording);
}

void resolver_map_kernel(struct resolver *resolver, const struct mapping *mapping)
{
    kernel_symbols_map(resolver->kernel, mapping);
    resolver->kernel_version = ++resolver->last_version;
}

void resolver_set_kernel_symbol(struct resolver *resolver, uint64_t start, uint64_t size,
                                const char *name)
{
    kernel_symbols_set(resolver->kernel, start, size, name);
    resolver->kernel_version = ++resolver->last_version;
}

/* For a perf.data. */
static int64_t estimate_birth(struct resolver *resolver, uint32_t process)
{
    struct space *space = g_hash_table_lookup(resolver->spaces, GUINT_TO_POINTER(process));
    if (space && !space->has_estimate) {
        space->birth = estimate_birth_from_dates(&resolver->recording, process, space->is_new);
        space->has_estimate = true;
    }
    return space ? space->birth : 0;
}

static const struct location *locate_in_perf_maps(struct resolver *resolver,
                                                  struct jit_files *files,
                                                  const struct space *space, uint64_t address)
{
    const bool is_live = resolver->recording.is_live;
    const int64_t birth = is_live ? space->birth : estimate_birth(resolver, space->process);
    const struct location *location = jit_locate_mapped(files, space->process, birth, address);
    /* Code from before a fork is in the map of the process that made room for it. */
    const struct range *memory = range_map_find(space->anonymous, address);
    if (location || !memory)
        return location;
    const uint32_t maker = (uint32_t)memory->base;
    return jit_locate_mapped(
        files, maker, is_live ? space->first_birth : estimate_birth(resolver, maker), address);
}

static const struct location *locate_user(struct resolver *resolver, const struct space *space,
                                          uint64_t address)
{
    const struct range *file = range_map_find(space->files, address);
    const struct location *location =
        file ? module_locate(file->owner, address - file->base) : NULL;
    if (!location)
        location = jit_locate_dumped(&resolver->jit_files, &space->jit, address);
    if (!location && !file && !resolver->recording.is_live)
        location = locate_in_perf_maps(resolver, &resolver->jit_files, space, address);
    if (location || file)
        return location ? location : module_locate_unnamed(file->owner);
    return range_map_find(space->anonymous, address)
               ? resolver_intern_label(resolver, JIT_FRAME, CODE_OF_JIT)
               : resolver_intern_label(resolver, UNKNOWN_FRAME, CODE_OF_USER);
}

const struct location *resolver_locate(struct resolver *resolver, struct space *space,
                                       uint64_t time, uint64_t address, bool is_kernel)
{
    if (!is_kernel && G_UNLIKELY(jit_is_behind(&space->jit, time)))
        advance(resolver, space, time);
    const uint64_t version = is_kernel ? resolver->kernel_version : space->version;
    struct answer *answer =
        &resolver->answers[hash_to_bits(address + (version << 24), ANSWER_BITS)];
    if (G_UNLIKELY(answer->address != address || answer->version != version)) {
        resolver->recording.time = time;
        *answer = (struct answer){address, version,
                                  is_kernel ? kernel_symbols_locate(resolver->kernel, address)
                                            : locate_user(resolver, space, address)};
    }
    return answer->location;
}

const struct location *resolver_locate_line(struct resolver *resolver, struct space *space,
                                            uint64_t address, uint64_t *end)
{
    const struct range *file = range_map_find(space->files, address);
    if (!file) {
        *end = address + 1;
        return locate_user(resolver, space, address);
    }
    uint64_t size = file->end - address;
    const struct location *location = module_locate_line(file->owner, address - file->base, &size);
    *end = address + size;
    return location ? location : module_locate_unnamed(file->owner);
}

void resolver_prefetch(struct resolver *resolver, struct space *space, uint64_t address)
{
    const struct range *file = range_map_find(space->files, address);
    struct module_image *image = file ? module_open_image(file->owner, &resolver->recording) : NULL;
    if (image)
        module_image_prefetch(image);
}

const struct location *resolver_intern_label(struct resolver *resolver, const char *name,
                                             enum code_origin origin)
{
    return locations_intern(&resolver->recording.locations, name, NULL, origin);
}

bool resolver_is_mapped(const struct space *space, uint64_t address)
{
    return range_map_find(space->files, address) || range_map_find(space->anonymous, address);
}

bool resolver_has_mapping(const struct space *space, const struct mapping *mapping)
{
    const struct range *range = range_map_find(space->files, mapping->start);
    if (range && (range->base != mapping->start - mapping->offset ||
                  ((const struct mapped_module *)range->owner)->mapping.inode != mapping->inode))
        return false;
    if (!range && !mapping->inode)
        range = range_map_find(space->anonymous, mapping->start);
    return range && range->end >= mapping->start + mapping->size;
}

bool resolver_has_jitdump(struct resolver *resolver, struct space *space)
{
    (void)resolver;
    return jit_history_has_dump(space->history);
}

const struct location *resolver_locate_jit(struct resolver *resolver, uint32_t process,
                                           uint64_t time, uint64_t address)
{
    struct recording *recording = &resolver->recording;
    struct space *space = resolver_space(resolver, process);
    const struct location *location = jit_history_locate(&space->history, recording, time, address);
    return location ? location
                    : locate_in_perf_maps(resolver, jit_history_files(&space->history, recording),
                                          space, address);
}

struct unwound resolver_unwind(struct resolver *resolver, struct space *space,
                               const struct stack_copy *copy, uint64_t *addresses, size_t most)
{
    return unwind(&resolver->recording, space, copy, addresses, most);
}

uint64_t resolver_find_function(struct resolver *resolver, struct space *space, uint64_t address)
{
    return unwind_find_function(&resolver->recording, space, address);
}

static GArray *read_markers(struct recording *recording, const char *path)
{
    size_t size;
    g_autoptr(GError) cause = NULL;
    char *text = recording_read_text(recording, path, &size, &cause);
    if (!text) {
        warnings_add(&recording->warnings,
                     "cannot read %s: %s, so its spans are left out; put it beside the recording",
                     path, cause->message);
        return NULL;
    }
    GArray *spans = marker_file_parse(text, size, path, &recording->warnings);
    for (guint i = 0; i < spans->len; i++) {
        struct marker_span *span = &g_array_index(spans, struct marker_span, i);
        span->name = text_keep_valid(recording->texts, span->name);
    }
    return spans;
}

GArray *resolver_read_markers(struct resolver *resolver, const char *recorded_path,
                              const char **shown_path)
{
    g_autofree char *plain = copy_path(recorded_path);
    if (!is_named(plain, "marker-", ".txt"))
        return NULL;
    const char *path = recording_find_side_file(&resolver->recording, plain);
    *shown_path = text_keep_valid(resolver->recording.texts, path);
    return g_hash_table_add(resolver->marker_paths, g_strdup(path))
               ? read_markers(&resolver->recording, path)
               : NULL;
}

const GPtrArray *resolver_warnings(const struct resolver *resolver)
{
    return resolver->recording.warnings.texts;
}
