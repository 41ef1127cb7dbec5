/* Keeps its own picture of the processes' mappings, to name the addresses in their samples. */
#include "tools/record/sampler/sample_writer.h"

#include "decoder/symbols/resolver.h"

struct sample_writer {
    GThread *thread;
    struct journal *journal;
    struct resolver *resolver;
    struct sampled_outputs outputs;
    guint warning_count; /* how many of the resolver's have been passed on */
    /* The run was over before the first batch. Its few samples of the kernel are not worth the
     * tenth of a second that their names would take. */
    bool is_brief;
};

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
    if (!writer->outputs.session->has_probes || cost->is_wait)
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
    struct recorded_thread *thread = sampled_output_find_thread(output, entry->thread);
    const uint64_t time = MAX(entry->time, output->start) - output->start;
    struct builder_sample sample = {
        0,           thread->id,   cost->is_untimed ? BUILDER_NO_TIME : time, entry->number,
        cost->count, cost->is_wait};
    if (is_in_probe(writer, output, entry)) {
        sample.stack = push_frame(builder, 0, MM_FRAME_OVERHEAD);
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
    case ENTRY_DOUBT:
        sampled_output_describe(output, entry);
        break;
    case ENTRY_LOST:
        builder_add_lost(output->builder, entry->number);
        break;
    case ENTRY_THREAD_NAME:
        sampled_output_name_thread(output, entry->thread, entry->name);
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
    struct sampled_output *output = sampled_outputs_find(
        &writer->outputs, entry->type == ENTRY_COST ? entry->cost.profile : entry->process);
    if (output && (entry->type == ENTRY_EXEC || entry->type == ENTRY_EXIT))
        sampled_outputs_close(&writer->outputs, output);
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
        sampled_outputs_open(&writer->outputs, entry);
        break;
    case ENTRY_SAVE:
        sampled_outputs_save(&writer->outputs, entry->saving, entry->time);
        break;
    default:
        if (output && sampled_outputs_prepare(&writer->outputs, output, entry->time))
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
    sampled_outputs_close_all(&writer->outputs);
    return NULL;
}

struct sample_writer *sample_writer_start(struct journal *journal, const struct session *session,
                                          const char *sampler, GError **error)
{
    struct sample_writer *writer = g_new(struct sample_writer, 1);
    *writer = (struct sample_writer){.journal = journal, .resolver = resolver_create_live()};
    sampled_outputs_init(&writer->outputs, session, sampler, writer->resolver);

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
    GArray *profiles = sampled_outputs_finish(&writer->outputs, error);
    resolver_destroy(writer->resolver);
    g_free(writer);
    return profiles;
}
