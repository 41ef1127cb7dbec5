/* A process with a ring has a new profile for each quarter of the ring's size. Without --keep-last
 * or --every there is no ring until the budget is spent, and the profile until then stays as it is.
 */
#include "tools/record/sampler/sampled_outputs.h"

#include "counters/clock.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

enum {
    RING_PAST_BUDGET = 1 << 20,
    LARGEST_PERIOD_RING = 16 << 20,
    LEAST_RING_OF_ENDED = 16 << 20, /* in a flight recorder or a period */
    PARTS_OF_RING = 4,
    SMALLEST_PART = 48 << 10,
    /* In nanoseconds. A wait is reported up to this long after it began. */
    LATEST_REPORT = 1000 * 1000 * 1000,
};

/* The times of a profile end at 78 hours. */
#define OLDEST_PROFILE (MM_LAST_TIME / 4 * 3)

static void clear_profile(void *profile)
{
    g_free(((struct sampled_profile *)profile)->path);
}

void sampled_outputs_init(struct sampled_outputs *outputs, const struct session *session,
                          const char *sampler, struct resolver *resolver)
{
    *outputs = (struct sampled_outputs){
        session,
        sampler,
        resolver,
        g_hash_table_new(NULL, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .profiles = g_array_new(FALSE, FALSE, sizeof(struct sampled_profile))};
    g_array_set_clear_func(outputs->profiles, clear_profile);
}

GArray *sampled_outputs_finish(struct sampled_outputs *outputs, GError **error)
{
    if (outputs->failure)
        g_propagate_error(error, outputs->failure);
    sample_ring_clear(&outputs->ended);
    g_hash_table_unref(outputs->running);
    g_hash_table_unref(outputs->hints);
    return outputs->profiles;
}

struct sampled_output *sampled_outputs_find(const struct sampled_outputs *outputs, uint32_t process)
{
    return g_hash_table_lookup(outputs->running, GUINT_TO_POINTER(process));
}

/* What a process's profiles repeat */

static void write_note(void *note, void *builder)
{
    const struct journal_entry *entry = note;
    if (entry->type == ENTRY_FACT)
        builder_describe(builder, entry->name, entry->text);
    else
        builder_add_doubt(builder, (enum builder_doubt)entry->number, entry->text);
}

void sampled_output_describe(struct sampled_output *output, const struct journal_entry *entry)
{
    struct journal_entry *note = journal_entry_create(entry, 0);
    note->name = g_strdup(entry->name);
    note->text = g_strdup(entry->text);
    g_ptr_array_add(output->notes, note);
    write_note(note, output->builder);
}

static void destroy_thread(void *thread)
{
    g_free(((struct recorded_thread *)thread)->name);
    g_free(thread);
}

struct recorded_thread *sampled_output_find_thread(struct sampled_output *output, uint32_t id)
{
    struct recorded_thread *thread = g_hash_table_lookup(output->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct recorded_thread, 1);
        thread->id = builder_add_thread(output->builder, id);
        g_hash_table_insert(output->threads, GUINT_TO_POINTER(id), thread);
    }
    if (thread->name && !thread->is_named)
        builder_name_thread(output->builder, thread->id, 0, thread->name);
    thread->is_named = true;
    return thread;
}

void sampled_output_name_thread(struct sampled_output *output, uint32_t id, const char *name)
{
    struct recorded_thread *thread = sampled_output_find_thread(output, id);
    g_free(thread->name);
    thread->name = g_strdup(name);
    builder_name_thread(output->builder, thread->id, 0, name);
}

/* One profile */

static struct builder_process identify(const struct sampled_output *output)
{
    return (struct builder_process){.program = output->program,
                                    .command = output->command,
                                    .id = output->process,
                                    .monotonic_start = output->start};
}

static void describe_costs(const struct sampled_outputs *outputs, struct builder *builder)
{
    const struct record_request *request = outputs->session->request;
    builder_describe(builder, MM_FACT_SAMPLER, outputs->sampler);
    builder_describe(builder, MM_FACT_COSTS, MM_COSTS_OF_SAMPLES);
    if (request->probes.counter) { /* only the costs are in its unit, and the times are not */
        struct mmrec_counter counter;
        mmrec_counter_init_given(&counter, request->counter, 0);
        builder_describe(builder, MM_FACT_SAMPLE_COUNTER, counter.name);
        builder_describe(builder, MM_FACT_SAMPLE_UNIT, counter.unit);
    }
}

static void start_profile(struct sampled_outputs *outputs, struct sampled_output *output)
{
    struct builder_process process = identify(output);
    output->meter.size = UINT64_MAX;
    output->meter.spent = output->charged = 0;
    process.budget = &output->meter;
    output->has_failed = !folder_create_profile(&output->builder, outputs->session->folder,
                                                &process, &outputs->failure);
    if (output->has_failed)
        return;
    describe_costs(outputs, output->builder);
    builder_describe(output->builder, MM_FACT_PART, output->ring_size ? "yes" : NULL);
    g_ptr_array_foreach(output->notes, write_note, output->builder);
    jit_code_init(&output->jit, outputs->resolver, output->process, output->program,
                  output->builder);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, output->threads);
    for (void *pointer; g_hash_table_iter_next(&threads, NULL, &pointer);) {
        struct recorded_thread *thread = pointer;
        builder_add_thread(output->builder, thread->id);
        thread->last_stack = 0;
        thread->is_named = false;
    }
}

/* Returns its path, which the caller frees. */
static char *close_profile(struct sampled_outputs *outputs, struct sampled_output *output)
{
    const char *hint = jit_code_finish(&output->jit);
    if (hint && g_hash_table_add(outputs->hints, g_strdup(hint)))
        say("%s", hint);
    char *path = g_strdup(builder_path(output->builder));
    const int stop = builder_failure(output->builder);
    if (builder_is_full(stop)) {
        builder_add_doubt(output->builder, BUILDER_INCOMPLETE, builder_explain(stop));
        say("the rest of the run is missing from %s: %s", path, builder_explain(stop));
    }
    const int failure = builder_close(g_steal_pointer(&output->builder));
    if (failure && !builder_is_full(failure))
        error_set(&outputs->failure, -failure, "cannot write %s: %s", path,
                  builder_explain(failure));
    return path;
}

static void end_profile(struct sampled_outputs *outputs, struct sampled_output *output)
{
    if (!output->builder)
        return;
    const struct sampled_profile profile = {close_profile(outputs, output), output->process,
                                            output->start, mmrec_monotonic_now()};
    if (output->ring_size)
        sample_ring_add(&output->ring, profile.path);
    else
        g_array_append_val(outputs->profiles, profile);
}

/* Rings */

static void bound(const struct sampled_outputs *outputs, struct sample_ring *ring, uint64_t size,
                  struct builder_process process)
{
    g_autoptr(GError) failure = NULL;
    if (!sample_ring_bound(ring, size, outputs->session->folder, &process, &failure))
        say("cannot add up the older samples of %s, so they stay as they are: %s", process.program,
            failure->message);
}

static void end_part(struct sampled_outputs *outputs, struct sampled_output *output, uint64_t time)
{
    builder_describe(output->builder, MM_FACT_PART, "yes");
    end_profile(outputs, output);
    output->ring_size = output->ring_size ? output->ring_size : RING_PAST_BUDGET;
    bound(outputs, &output->ring, output->ring_size - output->ring_size / PARTS_OF_RING,
          identify(output));
    output->start = MAX(output->start + LATEST_REPORT, time) - LATEST_REPORT;
}

static bool is_budget_spent(const struct sampled_outputs *outputs, struct sampled_output *output)
{
    struct mmrec_budget *budget = outputs->session->budget;
    const uint64_t size = output->meter.spent;
    if (size != output->charged)
        budget->spent += size - output->charged;
    output->charged = size;
    return mmrec_budget_is_past_detail(budget);
}

bool sampled_outputs_prepare(struct sampled_outputs *outputs, struct sampled_output *output,
                             uint64_t time)
{
    if (output->builder && time &&
        (time > output->start + OLDEST_PROFILE ||
         (output->ring_size
              ? output->meter.spent >= MAX(output->ring_size / PARTS_OF_RING, SMALLEST_PART)
              : is_budget_spent(outputs, output))))
        end_part(outputs, output, time);
    /* A process may have had no sample since a snapshot or a period ended its last profile. */
    if (time > output->start + OLDEST_PROFILE)
        output->start = time - LATEST_REPORT;
    if (!output->builder && !output->has_failed)
        start_profile(outputs, output);
    return output->builder;
}

/* The life of an output */

static uint64_t choose_ring_size(const struct session *session)
{
    const struct record_request *request = session->request;
    const struct mmrec_budget *budget = session->budget;
    if (request->keep_last)
        return request->keep_last;
    if (request->period)
        return CLAMP(request->budget / request->most_periods, RING_PAST_BUDGET,
                     LARGEST_PERIOD_RING);
    return mmrec_budget_is_past_detail(budget) ? RING_PAST_BUDGET : 0;
}

void sampled_outputs_open(struct sampled_outputs *outputs, const struct journal_entry *entry)
{
    struct sampled_output *output = g_new(struct sampled_output, 1);
    *output = (struct sampled_output){
        .process = entry->process,
        .start = entry->time,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread),
        .program = g_strdup(entry->name),
        .command = g_strdup(entry->text),
        .notes = g_ptr_array_new_with_free_func(journal_entry_destroy),
        .ring_size = choose_ring_size(outputs->session),
    };
    g_hash_table_insert(outputs->running, GUINT_TO_POINTER(entry->process), output);
    start_profile(outputs, output);
}

static void close_output(struct sampled_outputs *outputs, struct sampled_output *output)
{
    end_profile(outputs, output);
    sample_ring_take(&outputs->ended, &output->ring);
    g_hash_table_remove(outputs->running, GUINT_TO_POINTER(output->process));
    g_hash_table_unref(output->threads);
    g_ptr_array_unref(output->notes);
    g_free(output->program);
    g_free(output->command);
    g_free(output);
}

void sampled_outputs_close(struct sampled_outputs *outputs, struct sampled_output *output)
{
    const struct record_request *request = outputs->session->request;
    const uint64_t size = request->keep_last || request->period
                              ? MAX(output->ring_size, (uint64_t)LEAST_RING_OF_ENDED)
                              : RING_PAST_BUDGET;
    const struct builder_process others = {OTHER_PROCESSES, .monotonic_start = output->start};
    close_output(outputs, output);
    if (outputs->ended.size > 2 * size)
        bound(outputs, &outputs->ended, size, others);
}

void sampled_outputs_close_all(struct sampled_outputs *outputs)
{
    g_autoptr(GList) running = g_hash_table_get_values(outputs->running);
    for (const GList *link = running; link; link = link->next)
        close_output(outputs, link->data);
}

void sampled_outputs_save(struct sampled_outputs *outputs, struct sample_saving *saving,
                          uint64_t time)
{
    g_autoptr(GList) running = g_hash_table_get_values(outputs->running);
    for (const GList *link = running; link; link = link->next) {
        struct sampled_output *output = link->data;
        if (saving->is_period) {
            end_profile(outputs, output);
            output->start = time;
            sample_ring_move(&output->ring, saving->folder, &saving->failure);
            continue;
        }
        if (output->builder)
            end_part(outputs, output, time);
        if (!saving->failure)
            sample_ring_copy(&output->ring, saving->folder, &saving->failure);
    }
    if (saving->is_period)
        sample_ring_move(&outputs->ended, saving->folder, &saving->failure);
    sem_post(&saving->done);
}
