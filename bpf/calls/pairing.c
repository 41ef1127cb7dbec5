/* Each thread's hits go through two passes. The second lags where it needs to know the future:
 *
 *     hit -> matching -> queue -> call stack -> events
 */
#include "bpf/calls/pairing.h"

#include "bpf/calls/call_text.h"

struct paired_thread {
    struct matching *matching; /* NULL once the thread has ended */
    GQueue waiting;            /* of struct matched_hit */
    struct call_stack stack;
};

struct pairing {
    struct call_output output;
    GHashTable *threads; /* by id */
    GHashTable *blocked; /* the threads that have hits waiting */
};

static void clear_hit(struct matched_hit *matched)
{
    g_clear_pointer(&matched->match.opened, g_rc_box_release);
    g_clear_pointer(&matched->under_way, g_array_unref);
    g_free(matched->text);
    g_strfreev(matched->results);
}

struct pairing *pairing_create(const struct pairing_setup *setup, void *context)
{
    struct pairing *pairing = g_new(struct pairing, 1);
    *pairing = (struct pairing){
        {setup, context, false}, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return pairing;
}

void pairing_report_clocks(struct pairing *pairing)
{
    pairing->output.reports_clocks = true;
}

static struct paired_thread *find_thread(struct pairing *pairing, uint32_t id)
{
    struct paired_thread *thread = g_hash_table_lookup(pairing->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct paired_thread, 1);
        thread->matching = matching_create(pairing->output.setup->list_sampled_calls);
        call_stack_init(&thread->stack, id, &pairing->output);
        g_hash_table_insert(pairing->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static GArray *list_sampled_calls(const struct pairing *pairing)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct sampled_call));
    if (pairing->output.setup->list_sampled_calls)
        pairing->output.setup->list_sampled_calls(pairing->output.context, calls);
    return calls;
}

/* The calls without an entry that end with this hit: an orphan's own, or at the end of the thread
 * all that have had no hit. */
static GArray *find_under_way(const struct pairing *pairing, const struct paired_thread *thread,
                              const struct matched_hit *matched)
{
    GArray *calls = list_sampled_calls(pairing);
    guint count = 0;
    for (guint i = 0; i < calls->len; i++) {
        const struct sampled_call call = g_array_index(calls, struct sampled_call, i);
        if (call.thread == matched->hit.thread &&
            (matched->site
                 ? call.probe == matched->site->probe && call.place == matched->match.key.place
                 : !matching_has_met(thread->matching, call.probe, call.place)))
            g_array_index(calls, struct sampled_call, count++) = call;
    }
    return g_array_set_size(calls, count);
}

static void take_waiting(struct pairing *pairing, struct paired_thread *thread, uint64_t arrival)
{
    for (struct matched_hit *next; (next = g_queue_peek_head(&thread->waiting));) {
        if (next->arrival >= arrival && call_stack_is_in_doubt(&thread->stack, next))
            return;
        call_stack_take(&thread->stack, next);
        clear_hit(next);
        g_free(g_queue_pop_head(&thread->waiting));
    }
    g_hash_table_remove(pairing->blocked, thread);
}

static void end_thread(struct pairing *pairing, struct paired_thread *thread,
                       struct matched_hit *last)
{
    last->under_way = find_under_way(pairing, thread, last);
    g_clear_pointer(&thread->matching, matching_destroy);
    take_waiting(pairing, thread, UINT64_MAX);
    call_stack_finish(&thread->stack, last);
    clear_hit(last);
    g_hash_table_remove(pairing->threads, GUINT_TO_POINTER(last->hit.thread));
    g_free(thread);
}

void pairing_add(struct pairing *pairing, const struct hit *hit, const struct site *site,
                 const char *captured, uint64_t arrival)
{
    struct paired_thread *thread = find_thread(pairing, hit->thread);
    struct matched_hit matched = {*hit, site, matching_add(thread->matching, hit, site),
                                  .arrival = arrival};
    if (hit->roles & ROLE_THREAD_END) {
        matched.text = hit->captured_size ? g_utf8_make_valid(captured, -1) : NULL;
        end_thread(pairing, thread, &matched);
        return;
    }
    const GArray *results = pairing->output.setup->results;
    if (site)
        matched.text = call_text_read(site, &captured);
    if (site && site_has_result(site) && results && results->len)
        matched.results = call_text_read_results(results, captured);
    if (matched.match.is_orphan)
        matched.under_way = find_under_way(pairing, thread, &matched);

    if (thread->waiting.length)
        take_waiting(pairing, thread, 0);
    if (thread->waiting.length || call_stack_is_in_doubt(&thread->stack, &matched)) {
        g_queue_push_tail(&thread->waiting, g_memdup2(&matched, sizeof matched));
        g_hash_table_add(pairing->blocked, thread);
        return;
    }
    call_stack_take(&thread->stack, &matched);
    clear_hit(&matched);
}

void pairing_expire(struct pairing *pairing, uint64_t arrival)
{
    g_autoptr(GList) threads = g_hash_table_get_keys(pairing->blocked);
    for (const GList *link = threads; link; link = link->next)
        take_waiting(pairing, link->data, arrival);
}

void pairing_report_progress(const struct pairing *pairing, uint64_t real)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, pairing->threads);
    for (void *pointer; g_hash_table_iter_next(&threads, NULL, &pointer);) {
        const struct paired_thread *thread = pointer;
        if (!thread->waiting.length)
            call_stack_report_progress(&thread->stack, real);
    }
}

void pairing_finish(struct pairing *pairing, uint64_t end, bool runs_on)
{
    g_autoptr(GArray) calls = list_sampled_calls(pairing);
    for (guint i = 0; runs_on && i < calls->len; i++)
        find_thread(pairing, g_array_index(calls, struct sampled_call, i).thread);

    g_autoptr(GList) threads = g_hash_table_get_values(pairing->threads);
    for (const GList *link = threads; link; link = link->next) {
        struct paired_thread *thread = link->data;
        struct matched_hit last = {
            .hit = {.time = end, .thread = thread->stack.thread, .roles = ROLE_KILLED}};
        end_thread(pairing, thread, &last);
    }
    g_hash_table_unref(pairing->threads);
    g_hash_table_unref(pairing->blocked);
    g_free(pairing);
}
