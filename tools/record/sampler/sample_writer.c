/* Keeps a builder for each process that has a profile, and its own picture of their mappings. */
#include "tools/record/sampler/sample_writer.h"

#include "counters/clock.h"
#include "decoder/symbols/resolver.h"
#include "recorder/offline/builder.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/nanoseconds.h"

/* Some runtimes list their JIT code only when they exit. So struct jit_code remembers the
 * addresses of one profile, and names them when the profile is closed. */

struct jit_code {
    struct resolver *resolver;
    struct builder *builder;
    uint32_t process;
    char *program;
    GHashTable *latest; /* from an address to its place in `places`, plus 1 */
    GArray *places;
    uint64_t samples;
};

static inline void jit_code_count_sample(struct jit_code *jit)
{
    jit->samples++;
}

enum {
    /* A jitdump tells when code took another's place, so an address is looked up again this often,
     * in nanoseconds. */
    EPOCH = 250 * MMREC_MILLISECOND,
    FEWEST_SAMPLES_FOR_HINT = 100,
    UNNAMED_PERCENT_FOR_HINT = 5,
};

struct jit_address {
    uint64_t address, time;
    builder_location location;
    uint64_t hits;
};

static void jit_code_init(struct jit_code *jit, struct resolver *resolver, uint32_t process,
                          const char *program, struct builder *builder)
{
    *jit = (struct jit_code){resolver,
                             builder,
                             process,
                             g_strdup(program),
                             g_hash_table_new(NULL, NULL),
                             .places = g_array_new(FALSE, FALSE, sizeof(struct jit_address))};
}

/* The location of the code at an address, which reads as `meanwhile` until it has a name. */
static builder_location jit_code_defer(struct jit_code *jit, builder_location meanwhile,
                                       uint64_t time, uint64_t address)
{
    const guint number =
        GPOINTER_TO_UINT(g_hash_table_lookup(jit->latest, GSIZE_TO_POINTER(address)));
    struct jit_address *place =
        number ? &g_array_index(jit->places, struct jit_address, number - 1) : NULL;
    if (place &&
        (time < place->time + EPOCH ||
         !resolver_has_jitdump(jit->resolver, resolver_space(jit->resolver, jit->process)))) {
        place->hits++;
        return place->location;
    }
    const struct jit_address added = {address, time,
                                      builder_defer_location(jit->builder, meanwhile), 1};
    if (added.location != meanwhile) {
        g_array_append_val(jit->places, added);
        g_hash_table_insert(jit->latest, GSIZE_TO_POINTER(address),
                            GUINT_TO_POINTER(jit->places->len));
    }
    return added.location;
}

static const char *find_hint(const char *program)
{
    static const struct {
        const char *glob, *hint;
    } runtimes[] = {
        {"node*", "JavaScript functions have no names; run node with --perf-basic-prof"},
        {"java", "Java methods have no names; run java with -XX:+UnlockDiagnosticVMOptions "
                 "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"},
        {"dotnet", ".NET methods have no names; set DOTNET_PerfMapEnabled=1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (g_pattern_match_simple(runtimes[i].glob, program))
            return runtimes[i].hint;
    return "JIT code has no names; make its runtime write a perf map or a jitdump";
}

/* Names the locations. Returns a sentence that says how to get the names that are missing, or NULL.
 * Call it before the resolver hears of the process's exec or end. */
static const char *jit_code_finish(struct jit_code *jit)
{
    uint64_t hits = 0, unnamed = 0;
    for (guint i = 0; i < jit->places->len; i++) {
        const struct jit_address *place = &g_array_index(jit->places, struct jit_address, i);
        const struct location *location =
            resolver_locate_jit(jit->resolver, jit->process, place->time, place->address);
        hits += place->hits;
        if (location)
            builder_settle_location(jit->builder, place->location,
                                    builder_intern_location(jit->builder, location));
        else
            unnamed += place->hits;
    }
    const char *hint = NULL;
    if (jit->samples >= FEWEST_SAMPLES_FOR_HINT) {
        if (2 * unnamed > hits && 100 * unnamed > UNNAMED_PERCENT_FOR_HINT * jit->samples)
            builder_add_doubt(jit->builder, BUILDER_WARNING, hint = find_hint(jit->program));
        else if (!hits && g_str_has_prefix(jit->program, "python"))
            hint = "the samples show the interpreter's functions; from Python 3.12 on, python -X "
                   "perf adds the script's own";
    }
    g_hash_table_unref(jit->latest);
    g_array_unref(jit->places);
    g_free(jit->program);
    return hint;
}

/* The writer */

struct recorded_thread {
    uint32_t id;              /* in the profile */
    builder_stack last_stack; /* the user's part of its latest sample, or 0 */
};

struct sampled_output {
    struct builder *builder; /* NULL if the profile could not be created */
    uint32_t process;
    uint64_t start;
    GHashTable *threads; /* of struct recorded_thread, by the system's id */
    struct jit_code jit;
    uint64_t steps_start,
        steps_size; /* the page in which the kernel steps over probed instructions */
};

struct sample_writer {
    GThread *thread;
    struct journal *journal;
    const struct session *session;
    const char *sampler;
    struct resolver *resolver;
    GHashTable *outputs; /* by process */
    GHashTable *hints;   /* the hints that the user has been given */
    guint warning_count; /* how many of the resolver's have been passed on */
    /* The run was over before the first batch. Its few samples of the kernel are not worth the
     * tenth of a second that their names would take. */
    bool is_brief;
    GArray *profiles;
    GError *failure;
};

static struct sampled_output *find_output(const struct sample_writer *writer, uint32_t process)
{
    return g_hash_table_lookup(writer->outputs, GUINT_TO_POINTER(process));
}

static void open_output(struct sample_writer *writer, const struct journal_entry *entry)
{
    const struct record_request *request = writer->session->request;
    const char *folder = writer->session->folder;
    struct sampled_output *output = g_new(struct sampled_output, 1);
    *output = (struct sampled_output){.process = entry->process,
                                      .start = entry->time,
                                      .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_hash_table_insert(writer->outputs, GUINT_TO_POINTER(entry->process), output);
    const struct builder_process process = {.program = entry->name,
                                            .command = entry->text,
                                            .id = entry->process,
                                            .monotonic_start = entry->time,
                                            .max_size = request->probes.max_size};
    folder_create_profile(&output->builder, folder, &process, &writer->failure);
    builder_describe(output->builder, MM_FACT_SAMPLER, writer->sampler);
    builder_describe(output->builder, MM_FACT_COSTS, MM_COSTS_OF_SAMPLES);
    if (request->probes.counter) { /* only the costs are in its unit, and the times are not */
        struct mmrec_counter counter;
        mmrec_counter_init_given(&counter, request->counter, 0);
        builder_describe(output->builder, MM_FACT_SAMPLE_COUNTER, counter.name);
        builder_describe(output->builder, MM_FACT_SAMPLE_UNIT, counter.unit);
    }
    jit_code_init(&output->jit, writer->resolver, entry->process, entry->name, output->builder);
}

static void close_output(struct sample_writer *writer, struct sampled_output *output)
{
    const char *hint = jit_code_finish(&output->jit);
    if (hint && g_hash_table_add(writer->hints, g_strdup(hint)))
        say("%s", hint);
    const int stop = builder_failure(output->builder);
    if (builder_is_full(stop)) {
        builder_add_doubt(output->builder, BUILDER_INCOMPLETE, builder_explain(stop));
        say("the rest of the run is missing from %s: %s", builder_path(output->builder),
            builder_explain(stop));
    }
    const struct sampled_profile profile = {g_strdup(builder_path(output->builder)),
                                            output->process, output->start, mmrec_monotonic_now()};
    const int failure = builder_close(output->builder);
    if (failure && !builder_is_full(failure))
        error_set(&writer->failure, -failure, "cannot write %s: %s", profile.path,
                  builder_explain(failure));
    if (profile.path)
        g_array_append_val(writer->profiles, profile);
    g_hash_table_remove(writer->outputs, GUINT_TO_POINTER(output->process));
    g_hash_table_unref(output->threads);
    g_free(output);
}

static struct recorded_thread *find_thread(struct sampled_output *output, uint32_t id)
{
    struct recorded_thread *thread = g_hash_table_lookup(output->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct recorded_thread, 1);
        thread->id = builder_add_thread(output->builder, id);
        g_hash_table_insert(output->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static builder_stack push_frame(struct builder *builder, builder_stack caller, const char *name)
{
    if (!name)
        return caller;
    const enum code_origin origin = g_str_has_prefix(name, MM_FRAME_WAIT_PREFIX) ? CODE_OF_WAIT
                                    : strcmp(name, MM_FRAME_KERNEL) == 0         ? CODE_OF_KERNEL
                                                                                 : CODE_OF_USER;
    return builder_push(builder, caller, builder_intern_frame(builder, name, origin));
}

static builder_stack push_addresses(struct sample_writer *writer, struct sampled_output *output,
                                    const struct journal_entry *entry, builder_stack stack,
                                    bool is_kernel)
{
    struct space *space = resolver_space(writer->resolver, entry->process);
    const uint64_t *addresses = entry->addresses + (is_kernel ? entry->cost.user_count : 0);
    for (uint32_t i = is_kernel ? entry->cost.kernel_count : entry->cost.user_count; i--;) {
        const struct location *location =
            resolver_locate(writer->resolver, space, entry->time, addresses[i], is_kernel);
        builder_location stored = builder_intern_location(output->builder, location);
        if (location->origin == CODE_OF_JIT)
            stored = jit_code_defer(&output->jit, stored, entry->time, addresses[i]);
        stack = builder_push(output->builder, stack, stored);
    }
    return stack;
}

/* The resolver's warnings are about files, such as one that was replaced while it was in use. */
static void pass_on_warnings(struct sample_writer *writer, struct sampled_output *output)
{
    const GPtrArray *warnings = resolver_warnings(writer->resolver);
    for (; writer->warning_count < warnings->len; writer->warning_count++)
        builder_add_doubt(output->builder, BUILDER_WARNING, warnings->pdata[writer->warning_count]);
}

/* A probe's traps are mmrec's doing, and no function's cost. */
static bool is_in_probe(struct sample_writer *writer, const struct sampled_output *output,
                        const struct journal_entry *entry)
{
    const struct entry_cost *cost = &entry->cost;
    if (!writer->session->has_probes || cost->is_wait)
        return false;
    if (cost->user_count && entry->addresses[0] - output->steps_start < output->steps_size)
        return true;
    if (!cost->kernel_count || writer->is_brief)
        return false;
    const uint64_t way_in = entry->addresses[cost->user_count + cost->kernel_count - 1];
    const char *name =
        resolver_locate(writer->resolver, resolver_space(writer->resolver, entry->process),
                        entry->time, way_in, true)
            ->frames[0]
            .function;
    return strcmp(name, "asm_exc_int3" KERNEL_MARK) == 0 ||
           strcmp(name, "asm_exc_debug" KERNEL_MARK) == 0;
}

static void add_cost(struct sample_writer *writer, struct sampled_output *output,
                     const struct journal_entry *entry)
{
    const struct entry_cost *cost = &entry->cost;
    struct builder *builder = output->builder;
    struct recorded_thread *thread = find_thread(output, entry->thread);
    const uint64_t time = MAX(entry->time, output->start) - output->start;
    struct builder_sample sample = {
        0,           thread->id,   cost->is_untimed ? BUILDER_NO_TIME : time, entry->number,
        cost->count, cost->is_wait};
    if (is_in_probe(writer, output, entry)) {
        sample.stack = push_frame(builder, 0, MM_LABEL_OVERHEAD);
        builder_add_sample(builder, &sample);
        return;
    }
    builder_stack stack = thread->last_stack;
    const bool is_plain_kernel = writer->is_brief && cost->kernel_count;
    if (is_plain_kernel)
        stack = 0;
    else if (!cost->is_on_last_stack || !stack)
        stack = push_addresses(writer, output, entry, push_frame(builder, 0, cost->root), false);
    if (cost->count) {
        thread->last_stack = stack;
        jit_code_count_sample(&output->jit);
    }
    stack = push_frame(builder, stack, cost->leaf);
    if (!is_plain_kernel)
        stack = push_addresses(writer, output, entry, stack, true);
    sample.stack = stack;
    builder_add_sample(builder, &sample);
    pass_on_warnings(writer, output);
}

static void add_to_profile(struct sample_writer *writer, struct sampled_output *output,
                           const struct journal_entry *entry)
{
    switch (entry->type) {
    case ENTRY_FACT:
        builder_describe(output->builder, entry->name, entry->text);
        break;
    case ENTRY_DOUBT:
        builder_add_doubt(output->builder, (enum builder_doubt)entry->number, entry->text);
        break;
    case ENTRY_LOST:
        builder_add_lost(output->builder, entry->number);
        break;
    case ENTRY_THREAD_NAME:
        builder_name_thread(output->builder, find_thread(output, entry->thread)->id, 0,
                            entry->name);
        break;
    case ENTRY_THREAD_END:
        g_hash_table_remove(output->threads, GUINT_TO_POINTER(entry->thread));
        break;
    default:
        add_cost(writer, output, entry);
    }
}

static void take(struct sample_writer *writer, struct journal_entry *entry)
{
    struct resolver *resolver = writer->resolver;
    struct sampled_output *output =
        find_output(writer, entry->type == ENTRY_COST ? entry->cost.profile : entry->process);
    if (output && (entry->type == ENTRY_EXEC || entry->type == ENTRY_EXIT))
        close_output(writer, output);
    switch (entry->type) {
    case ENTRY_FORK:
        resolver_fork(resolver, resolver_space(resolver, (uint32_t)entry->number),
                      resolver_space(resolver, entry->process), entry->time);
        break;
    case ENTRY_MAP:
        if (output && strcmp(entry->name, "[uprobes]") == 0) {
            output->steps_start = entry->mapping.start;
            output->steps_size = entry->mapping.size;
        }
        entry->mapping.path = entry->name;
        resolver_map_open(resolver, resolver_space(resolver, entry->process), &entry->mapping,
                          entry->descriptor);
        break;
    case ENTRY_EXEC:
        resolver_exec(resolver, resolver_space(resolver, entry->process));
        break;
    case ENTRY_EXIT:
        resolver_forget(resolver, entry->process);
        break;
    case ENTRY_OPEN:
        open_output(writer, entry);
        break;
    default:
        if (output && output->builder)
            add_to_profile(writer, output, entry);
    }
}

static void *write_profiles(void *context)
{
    struct sample_writer *writer = context;
    bool are_last;
    GPtrArray *entries = journal_read(writer->journal, &writer->is_brief);
    for (; entries; g_ptr_array_unref(entries), entries = journal_read(writer->journal, &are_last))
        for (guint i = 0; i < entries->len; i++) {
            take(writer, entries->pdata[i]);
            g_clear_pointer(&entries->pdata[i], journal_entry_destroy);
        }
    g_autoptr(GList) outputs = g_hash_table_get_values(writer->outputs);
    for (const GList *link = outputs; link; link = link->next)
        close_output(writer, link->data);
    return NULL;
}

static void clear_profile(void *profile)
{
    g_free(((struct sampled_profile *)profile)->path);
}

struct sample_writer *sample_writer_start(struct journal *journal, const struct session *session,
                                          const char *sampler, GError **error)
{
    struct sample_writer *writer = g_new(struct sample_writer, 1);
    *writer = (struct sample_writer){
        .journal = journal,
        .session = session,
        .sampler = sampler,
        .resolver = resolver_create_live(),
        .outputs = g_hash_table_new(NULL, NULL),
        .hints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .profiles = g_array_new(FALSE, FALSE, sizeof(struct sampled_profile)),
    };
    g_array_set_clear_func(writer->profiles, clear_profile);
    if (session->request->debuginfod)
        resolver_use_debuginfod(writer->resolver);
    if ((writer->thread = g_thread_try_new("writer", write_profiles, writer, error)))
        return writer;
    g_array_unref(sample_writer_finish(writer, NULL));
    return NULL;
}

GArray *sample_writer_finish(struct sample_writer *writer, GError **error)
{
    if (writer->thread)
        g_thread_join(writer->thread);
    if (writer->failure)
        g_propagate_error(error, writer->failure);
    GArray *profiles = writer->profiles;
    resolver_destroy(writer->resolver);
    g_hash_table_unref(writer->outputs);
    g_hash_table_unref(writer->hints);
    g_free(writer);
    return profiles;
}
