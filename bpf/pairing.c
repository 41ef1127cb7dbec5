/* The second pass over an image's hits keeps a stack of frames for each thread. A frame ends
 *
 *   - at its exit, which also cuts off the frames above it: those of a suspended coroutine;
 *   - with the probed function that it tail-called, as it would have without that optimisation;
 *   - at its jump to any other function, which is an inferred end since the call goes on unseen;
 *   - if it never returns, at the first hit whose stack pointer shows that it is gone. */
#include "bpf/pairing.h"

#include "bpf/matching.h"
#include "bpf/sites/operands.h"
#include "recorder/format/format.h"

enum ending {
    ENDING_SEEN,
    ENDING_INFERRED,
    ENDING_AT_JUMP
};

struct frame {
    struct call_key key;
    const struct probe *probe;
    char *text; /* or NULL for the probe's label */
    uint64_t start;
    uint8_t verdict;
    bool awaits_tail_callee;
};

struct thread {
    uint32_t id;
    GArray *frames, *depths;
    uint64_t now;
    /* The top frame has jumped to tail_target at tail_time. The next hit shows if that is probed;
     * waits until then are held back. */
    uint64_t tail_target, tail_time;
    GArray *waits;
};

struct pairing {
    const struct planner *planner;
    const struct image *image;
    const guint8 *next_verdict;
    GHashTable *threads;
    paired_visitor *visitor;
    void *context;
};

static void destroy_thread(void *pointer)
{
    struct thread *thread = pointer;
    g_array_unref(thread->frames);
    g_array_unref(thread->depths);
    g_array_unref(thread->waits);
    g_free(thread);
}

static struct thread *find_thread(struct pairing *pairing, uint32_t id)
{
    struct thread *thread = g_hash_table_lookup(pairing->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->id = id;
        thread->frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
        thread->depths = g_array_new(FALSE, TRUE, sizeof(unsigned));
        thread->waits = g_array_new(FALSE, FALSE, sizeof(struct paired_event));
        g_hash_table_insert(pairing->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static struct frame *top_frame(const struct thread *thread)
{
    guint count = thread->frames->len;
    return count ? &g_array_index(thread->frames, struct frame, count - 1) : NULL;
}

static void emit(struct pairing *pairing, const struct thread *thread, enum paired_type type,
                 struct frame *frame, uint64_t end, enum ending ending)
{
    struct paired_event event = {
        .type = type,
        .kind = frame->probe->type == PROBE_MARKER ? "Marker" : MM_KIND_FUNCTION,
        .text = frame->text ? frame->text : frame->probe->label,
        .thread = thread->id,
        .start = frame->start,
        .end = end,
        .is_unfinished = ending != ENDING_SEEN,
        .ends_at_jump = ending == ENDING_AT_JUMP,
    };
    pairing->visitor(pairing->context, &event);
    g_free(frame->text);
}

/* Ends the top frame, and those that tail-called it. */
static void close_top(struct pairing *pairing, struct thread *thread, uint64_t end,
                      enum ending ending)
{
    struct frame *frame = top_frame(thread);
    do {
        if (frame->verdict & VERDICT_SPANS_LOSS)
            ending = ENDING_INFERRED;
        emit(pairing, thread, PAIRED_INTERVAL, frame, end, ending);
        g_array_set_size(thread->frames, thread->frames->len - 1);
    } while ((frame = top_frame(thread)) && frame->awaits_tail_callee);
}

/* entered is the function that the thread's next hit enters, if any. */
static void settle_tail_call(struct pairing *pairing, struct thread *thread,
                             const struct probe *entered, uint64_t place)
{
    if (!thread->tail_target)
        return;
    struct frame *frame = top_frame(thread);
    if (entered && entered->address == thread->tail_target && place == frame->key.place)
        frame->awaits_tail_callee = true;
    else
        close_top(pairing, thread, thread->tail_time, ENDING_AT_JUMP);
    thread->tail_target = 0;
    for (guint i = 0; i < thread->waits->len; i++)
        pairing->visitor(pairing->context, &g_array_index(thread->waits, struct paired_event, i));
    g_array_set_size(thread->waits, 0);
}

static void close_all(struct pairing *pairing, struct thread *thread, uint64_t end)
{
    settle_tail_call(pairing, thread, NULL, 0);
    while (thread->frames->len)
        close_top(pairing, thread, MAX(end, thread->now), ENDING_INFERRED);
}

static void close_abandoned(struct pairing *pairing, struct thread *thread, uint64_t lowest_alive)
{
    for (const struct frame *frame; (frame = top_frame(thread)) && !frame->probe->pair &&
                                    !(frame->verdict & VERDICT_RETURNS) &&
                                    frame->key.place < lowest_alive;)
        close_top(pairing, thread, thread->now, ENDING_INFERRED);
}

static void leave(struct pairing *pairing, struct thread *thread, struct call_key key,
                  uint64_t tail_target)
{
    for (guint depth = thread->frames->len; depth > 0; depth--) {
        const struct frame *frame = &g_array_index(thread->frames, struct frame, depth - 1);
        if (frame->awaits_tail_callee || memcmp(&frame->key, &key, sizeof key) != 0)
            continue;
        while (thread->frames->len > depth)
            close_top(pairing, thread, thread->now, ENDING_INFERRED);
        thread->tail_target = tail_target;
        thread->tail_time = thread->now;
        if (!tail_target)
            close_top(pairing, thread, thread->now, ENDING_SEEN);
        return;
    }
}

static char *spell_captures(const struct site *site, const char *captured)
{
    if (!site->captures)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < site->captures->len; i++) {
        if (i || !site->captures_label)
            g_string_append_printf(text, "%s" ARGUMENT_SEPARATOR, i ? "" : site->probe->label);
        operands_append_capture(text, &g_array_index(site->captures, struct operand, i), &captured);
        if (!text->len) /* an empty string makes no label */
            g_string_append(text, site->probe->label);
    }
    return g_string_free(text, FALSE);
}

static void pair_site(struct pairing *pairing, struct thread *thread, const struct site *site,
                      const struct hit *hit, const char *captured, uint8_t verdict)
{
    const struct probe *probe = site->probe;
    struct call_key key = matching_identify(site, hit, thread->depths);
    bool opens = verdict & VERDICT_OPENS, is_call = opens && probe->type == PROBE_FUNCTION;
    bool is_timed = opens && hit->roles & ROLE_ENTRY;
    settle_tail_call(pairing, thread, is_call && is_timed ? probe : NULL, key.place);
    /* A call puts its return address where that of any frame at the same place was. */
    close_abandoned(pairing, thread,
                    (probe->pair ? hit->stack_pointer : key.place) +
                        (is_call || hit->roles & ROLE_CATCH));
    if (opens) {
        struct frame frame = {key,         probe,   spell_captures(site, captured),
                              thread->now, verdict, false};
        if (is_timed)
            g_array_append_val(thread->frames, frame);
        else
            emit(pairing, thread, PAIRED_INSTANT, &frame, thread->now, ENDING_SEEN);
    }
    if (verdict & VERDICT_CLOSES)
        leave(pairing, thread, key, matching_jump_target(site, hit));
}

static void end_thread(struct pairing *pairing, struct thread *thread, const char *name)
{
    close_all(pairing, thread, 0);
    g_autofree char *text = name ? g_utf8_make_valid(name, -1) : NULL;
    struct paired_event event = {.type = PAIRED_THREAD_NAME, .text = text, .thread = thread->id};
    if (text)
        pairing->visitor(pairing->context, &event);
    g_hash_table_remove(pairing->threads, GUINT_TO_POINTER(thread->id));
}

static void pair_hit(void *context, const struct hit *hit, const char *captured)
{
    struct pairing *pairing = context;
    uint8_t verdict = *pairing->next_verdict++;
    struct thread *thread = find_thread(pairing, hit->thread);
    /* A probe that is preempted after it has read the clock comes after that wait. */
    uint64_t earlier = thread->now;
    thread->now = MAX(earlier, hit->time);
    const struct site *site = matching_find_site(pairing->planner, hit);
    if (site && !pairing->image->has_own_scopes) {
        pair_site(pairing, thread, site, hit, captured, verdict);
    } else if (hit->roles & ROLE_THREAD_END) {
        end_thread(pairing, thread, hit->captured_size ? captured : NULL);
    } else if (hit->roles & (ROLE_BLOCKED | ROLE_PREEMPTED)) {
        struct paired_event wait = {
            .kind = "OffCpu",
            .text = hit->roles & ROLE_BLOCKED ? "[blocked]" : "[preempted]",
            .thread = thread->id,
            .start = CLAMP(hit->wait_start, earlier, thread->now),
            .end = thread->now,
        };
        if (thread->tail_target)
            g_array_append_val(thread->waits, wait);
        else
            pairing->visitor(pairing->context, &wait);
    }
}

bool pairing_replay(const struct spool *spool, const struct planner *planner,
                    const struct image *image, uint64_t end, paired_visitor *visitor, void *context)
{
    g_autoptr(GByteArray) verdicts = matching_judge(spool, image->number, planner);
    if (!verdicts)
        return false;
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread);
    struct pairing pairing = {planner, image, verdicts->data, threads, visitor, context};
    bool was_read = spool_visit(spool, image->number, pair_hit, &pairing);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, threads);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        close_all(&pairing, thread, end);
    return was_read;
}
