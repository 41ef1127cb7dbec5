/* Follows each process's mappings, and remembers the latest answers. An answer is filed under the
 * version of its space, which is new after each change, so nothing ever has to be struck out. */
#include "decoder/symbols/resolver.h"

#include <sys/utsname.h>

#include "decoder/elf/regular_file.h"
#include "decoder/hash.h"
#include "decoder/symbols/kernel.h"
#include "decoder/symbols/module.h"
#include "decoder/symbols/text_files.h"
#include "decoder/symbols/unwind.h"

#define DELETED " (deleted)"

enum {
    ANSWER_BITS = 15
};

struct answer {
    uint64_t address;
    uint64_t version;
    uint32_t frame;
};

struct resolver {
    struct recording recording;
    struct kernel *kernel;
    struct jit_files jit_files;
    GHashTable *modules;
    GHashTable *spaces;       /* by process id */
    GHashTable *marker_paths; /* of the files that have been read */
    GPtrArray *locations;     /* by frame */
    uint64_t kernel_version;
    uint64_t last_version;
    struct answer answers[1 << ANSWER_BITS];
};

static void empty_space(struct space *space)
{
    range_map_clear(&space->files);
    range_map_clear(&space->anonymous);
    jit_state_clear(&space->jit);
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
    resolver->kernel = kernel_create(&resolver->recording);
    jit_files_init(&resolver->jit_files, &resolver->recording);
    resolver->modules = modules_create();
    resolver->spaces = g_hash_table_new_full(NULL, NULL, NULL, free_space);
    resolver->marker_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    resolver->locations = g_ptr_array_new_with_free_func(g_free);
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
    return resolver;
}

void resolver_use_debuginfod(struct resolver *resolver)
{
    (void)resolver;
}

void resolver_map_open(struct resolver *resolver, struct space *space,
                       const struct mapping *recorded, int descriptor)
{
    (void)descriptor;
    resolver_map(resolver, space, recorded);
}

void resolver_forget(struct resolver *resolver, uint32_t process)
{
    resolver_exec(resolver, resolver_space(resolver, process));
}

void resolver_destroy(struct resolver *resolver)
{
    if (!resolver)
        return;
    g_ptr_array_unref(resolver->locations);
    g_hash_table_unref(resolver->marker_paths);
    g_hash_table_unref(resolver->spaces);
    g_hash_table_unref(resolver->modules);
    jit_files_finish(&resolver->jit_files);
    kernel_destroy(resolver->kernel);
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

void resolver_map(struct resolver *resolver, struct space *space, const struct mapping *recorded)
{
    g_autofree char *path = copy_path(recorded->path);
    struct mapping mapping = *recorded;
    mapping.path = path;
    /* A JIT maps its dump only so that the recording has the path. */
    if (is_named(path, "jit-", ".dump")) {
        jit_add_dump(&resolver->jit_files, &space->jit, path);
        mapping.is_data = true;
    }
    struct module *module =
        mapping.is_data ? NULL : modules_intern(resolver->modules, &resolver->recording, &mapping);
    range_map_set(&space->files, mapping.start, mapping.size, module,
                  mapping.start - mapping.offset);
    range_map_set(&space->anonymous, mapping.start, mapping.size,
                  module || mapping.is_data ? NULL : space, 0);
    space->version = ++resolver->last_version;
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
}

void resolver_exec(struct resolver *resolver, struct space *space)
{
    empty_space(space);
    space->version = ++resolver->last_version;
}

void resolver_map_kernel(struct resolver *resolver, const struct mapping *mapping)
{
    kernel_map(resolver->kernel, mapping);
    resolver->kernel_version = ++resolver->last_version;
}

void resolver_set_kernel_symbol(struct resolver *resolver, uint64_t start, uint64_t size,
                                const char *name)
{
    kernel_set_symbol(resolver->kernel, start, size, name);
    resolver->kernel_version = ++resolver->last_version;
}

static uint32_t look_up_user(struct resolver *resolver, const struct space *space, uint64_t address)
{
    struct recording *recording = &resolver->recording;
    const struct range *file = range_map_find(space->files, address);
    uint32_t frame = file ? module_look_up(file->owner, recording, address - file->base) : NO_FRAME;
    if (frame == NO_FRAME)
        frame = jit_look_up_dumped(&resolver->jit_files, &space->jit, address);
    if (frame != NO_FRAME || file)
        return frame != NO_FRAME ? frame : module_unnamed_frame(file->owner, recording);

    /* Code from before a fork is in the map of the process that made room for it. */
    const struct range *memory = range_map_find(space->anonymous, address);
    frame = jit_look_up_mapped(&resolver->jit_files, space->process, address);
    if (frame == NO_FRAME && memory)
        frame = jit_look_up_mapped(&resolver->jit_files,
                                   ((const struct space *)memory->owner)->process, address);
    if (frame != NO_FRAME)
        return frame;
    return memory ? frames_intern(&recording->frames, "[jit]", NULL, CODE_OF_JIT)
                  : frames_intern_unnamed(&recording->frames, NULL, CODE_OF_USER);
}

uint32_t resolver_look_up(struct resolver *resolver, struct space *space, uint64_t time,
                          uint64_t address, bool is_kernel)
{
    if (!is_kernel && G_UNLIKELY(jit_is_behind(&space->jit, time)))
        advance(resolver, space, time);
    const uint64_t version = is_kernel ? resolver->kernel_version : space->version;
    struct answer *answer =
        &resolver->answers[hash_to_bits(address + (version << 24), ANSWER_BITS)];
    if (G_UNLIKELY(answer->address != address || answer->version != version)) {
        resolver->recording.time = time;
        *answer = (struct answer){address, version,
                                  is_kernel ? kernel_look_up(resolver->kernel, address)
                                            : look_up_user(resolver, space, address)};
    }
    return answer->frame;
}

struct frame resolver_frame(const struct resolver *resolver, uint32_t number)
{
    return *(const struct frame *)g_ptr_array_index(resolver->recording.frames.items, number);
}

static const struct location *locate_frame(struct resolver *resolver, uint32_t number)
{
    if (number >= resolver->locations->len)
        g_ptr_array_set_size(resolver->locations, (int)number + 1);
    if (!resolver->locations->pdata[number]) {
        const struct frame frame = resolver_frame(resolver, number);
        struct location *location = g_malloc0(sizeof *location + sizeof(struct source_frame));
        struct source_frame *only = (void *)(location + 1);
        only->function = frame.name;
        *location = (struct location){number + 1, frame.module, .origin = frame.origin,
                                      .frame_count = 1, .frames = only};
        resolver->locations->pdata[number] = location;
    }
    return resolver->locations->pdata[number];
}

const struct location *resolver_locate(struct resolver *resolver, struct space *space,
                                       uint64_t time, uint64_t address, bool is_kernel)
{
    return locate_frame(resolver, resolver_look_up(resolver, space, time, address, is_kernel));
}

bool resolver_is_anonymous(struct resolver *resolver, struct space *space, uint64_t address)
{
    (void)resolver;
    return range_map_find(space->anonymous, address);
}

bool resolver_has_jitdump(struct resolver *resolver, struct space *space)
{
    (void)resolver;
    return space->jit.cursors;
}

const struct location *resolver_locate_jit(struct resolver *resolver, uint32_t process,
                                           uint64_t time, uint64_t address)
{
    const struct location *location =
        resolver_locate(resolver, resolver_space(resolver, process), time, address, false);
    return location->module ? location : NULL;
}

struct unwound resolver_unwind(struct resolver *resolver, struct space *space,
                               const struct stack_copy *copy, uint64_t *addresses, size_t most)
{
    return unwind(&resolver->recording, space, copy, addresses, most);
}

static GArray *read_markers(struct recording *recording, const char *path)
{
    size_t size;
    char *text = recording_read_text(recording, path, &size);
    if (!text) {
        warnings_add(&recording->warnings,
                     "cannot read %s: %s, so its spans are left out; put it beside the recording",
                     path, regular_file_explain(errno));
        return NULL;
    }
    GArray *spans = marker_file_parse(text, size, path, &recording->warnings);
    for (guint i = 0; i < spans->len; i++) {
        struct span *span = &g_array_index(spans, struct span, i);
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
