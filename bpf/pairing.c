/* Reads an image's hits twice: first to match entries with exits, and then to nest the calls. */
#include "bpf/pairing.h"

#include "bpf/hit_spool.h"
#include "bpf/planner.h"
#include "bpf/sites/operands.h"
#include "recorder/format/format.h"

/* The first pass over an image's hits: which entries have an exit, and which exits an entry.
 *
 * A call is known by its function and its stack pointer, not by its place in a stack. So calls on
 * the stack of a coroutine or a signal handler are never mistaken for the end of those below.
 * Each thread has a table of open calls. A second entry with the same key shows that the first
 * call was left without a return. */

/* What is found out about each hit. */
enum hit_verdict {
    VERDICT_OPENS = 1 << 0,      /* a new call or instant, not a jump back to the entry */
    VERDICT_RETURNS = 1 << 1,    /* of an entry: its exit will come */
    VERDICT_CLOSES = 1 << 2,     /* the exit of an open call */
    VERDICT_SPANS_LOSS = 1 << 3, /* of an entry: hits were lost, so its exit may be another's */
};

struct call_key {
    uint64_t place; /* the stack pointer at entry; for a pair of markers, their depth */
    uintptr_t owner;
};

struct open_call {
    struct call_key key; /* first, so that the table can look a call up by its key */
    guint hit;
    unsigned losses;
    bool entry_loops;
};

struct matched_thread {
    GHashTable *calls;
    GArray *depths;
    unsigned losses;
};

struct matching {
    const struct planner *planner;
    GHashTable *threads;
    GByteArray *verdicts;
};

/* The site of a hit, or NULL if it has none or its function was dropped. */
static const struct site *matching_find_site(const struct planner *planner, const struct hit *hit)
{
    if (hit->roles & (ROLE_BLOCKED | ROLE_PREEMPTED | ROLE_THREAD_END))
        return NULL;
    const struct site *site = planner->sites->pdata[hit->site];
    return site->probe->refusal || planner_has_dropped(planner, site->probe) ? NULL : site;
}

/* To be called once for each hit with a site. depths is an array of unsigned for each thread, and
 * must clear its new members. */
static struct call_key matching_identify(const struct site *site, const struct hit *hit,
                                         GArray *depths)
{
    unsigned pair = site->probe->pair;
    if (!pair)
        return (struct call_key){hit->stack_pointer + (__u64)site->stack_shift,
                                 (uintptr_t)site->probe};
    if (pair >= depths->len)
        g_array_set_size(depths, pair + 1);
    unsigned *depth = &g_array_index(depths, unsigned, pair);
    if (hit->roles & ROLE_ENTRY)
        return (struct call_key){++*depth, pair};
    return (struct call_key){*depth ? (*depth)-- : 0, pair};
}

/* Where a jump out of the function leads, or 0 for a return. */
static uint64_t matching_jump_target(const struct site *site, const struct hit *hit)
{
    return site->jump ? site->address + (uint64_t)hit->jump_distance : site->jump_target;
}

static guint hash_key(const void *pointer)
{
    const struct call_key *key = pointer;
    return (guint)(key->place * 31 + key->owner);
}

static gboolean keys_are_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct call_key)) == 0;
}

static void destroy_matched_thread(void *pointer)
{
    struct matched_thread *thread = pointer;
    g_hash_table_unref(thread->calls);
    g_array_unref(thread->depths);
    g_free(thread);
}

static struct matched_thread *find_matched_thread(struct matching *matching, uint32_t id)
{
    struct matched_thread *thread = g_hash_table_lookup(matching->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct matched_thread, 1);
        thread->calls = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);
        thread->depths = g_array_new(FALSE, TRUE, sizeof(unsigned));
        g_hash_table_insert(matching->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static void match_entry(struct matching *matching, struct matched_thread *thread,
                        const struct site *site, struct call_key key)
{
    struct open_call call = {key, matching->verdicts->len - 1, thread->losses,
                             site->probe->entry_loops};
    const struct open_call *earlier = g_hash_table_lookup(thread->calls, &key);
    if (call.entry_loops && earlier && earlier->losses == thread->losses)
        return;
    matching->verdicts->data[call.hit] |= VERDICT_OPENS;
    if (site->roles & ROLE_ENTRY || call.entry_loops)
        g_hash_table_add(thread->calls, g_memdup2(&call, sizeof call));
}

static void match_exit(struct matching *matching, struct matched_thread *thread,
                       const struct site *site, const struct hit *hit, struct call_key key)
{
    uint64_t target = matching_jump_target(site, hit);
    const struct open_call *call = g_hash_table_lookup(thread->calls, &key);
    if (!call || (site->jump && target != site->probe->address && probe_holds(site->probe, target)))
        return;
    guint8 *verdicts = matching->verdicts->data;
    verdicts[call->hit] |=
        VERDICT_RETURNS | (call->losses != thread->losses ? VERDICT_SPANS_LOSS : 0);
    verdicts[matching->verdicts->len - 1] |= VERDICT_CLOSES;
    g_hash_table_remove(thread->calls, &key);
}

/* An unwound call of a function that jumps back to its entry must leave the table, or the next call
 * would look like such a jump. */
static gboolean is_unwound_loop(void *key, void *value, void *place)
{
    (void)value;
    const struct open_call *call = key;
    return call->entry_loops && call->key.place <= *(uint64_t *)place;
}

static void match_hit(void *context, const struct hit *hit, const char *captured)
{
    (void)captured;
    struct matching *matching = context;
    g_byte_array_append(matching->verdicts, &(guint8){0}, 1);
    struct matched_thread *thread = find_matched_thread(matching, hit->thread);
    thread->losses += (hit->roles & ROLE_AFTER_LOSS) != 0;
    if (hit->roles & ROLE_THREAD_END)
        g_hash_table_remove(matching->threads, GUINT_TO_POINTER(hit->thread));
    const struct site *site = matching_find_site(matching->planner, hit);
    if (!site || hit->roles & ROLE_THREAD_END)
        return;
    struct call_key key = matching_identify(site, hit, thread->depths);
    if (hit->roles & (ROLE_CATCH | ROLE_LONGJMP))
        g_hash_table_foreach_remove(thread->calls, is_unwound_loop, &key.place);
    if (hit->roles & (ROLE_ENTRY | ROLE_INSTANT))
        match_entry(matching, thread, site, key);
    if (hit->roles & ROLE_EXIT)
        match_exit(matching, thread, site, hit, key);
}

/* A byte of enum hit_verdict for each hit of the image, or NULL if the spool cannot be read. */
static GByteArray *matching_judge(const struct hit_spool *spool, uint32_t image,
                                  const struct planner *planner)
{
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_matched_thread);
    g_autoptr(GByteArray) verdicts = g_byte_array_new();
    struct matching matching = {planner, threads, verdicts};
    return hit_spool_visit(spool, image, match_hit, &matching) ? g_steal_pointer(&verdicts) : NULL;
}

/* The second pass over an image's hits keeps a stack of frames for each thread. A frame ends
 *
 *   - at its exit, which also cuts off the frames above it: those of a suspended coroutine;
 *   - with the probed function that it tail-called, as it would have without that optimisation;
 *   - at its jump to any other function, which is an inferred end since the call goes on unseen;
 *   - if it never returns, at the first hit whose stack pointer shows that it is gone. */

enum call_ending {
    ENDING_SEEN,
    ENDING_INFERRED,
    ENDING_AT_JUMP
};

struct paired_frame {
    struct call_key key;
    const struct probe *probe;
    char *text; /* or NULL for the probe's label */
    uint64_t start;
    uint8_t verdict;
    bool awaits_tail_callee;
};

struct paired_thread {
    uint32_t id;
    GArray *frames, *depths;
    uint64_t now;
    /* The top frame has jumped to tail_target at tail_time. The next hit shows if that is probed;
     * waits until then are held back. */
    uint64_t tail_target, tail_time;
    GArray *waits;
};

struct hit_pairing {
    const struct planner *planner;
    const struct process_image *image;
    const guint8 *next_verdict;
    GHashTable *threads;
    paired_visitor *visitor;
    void *context;
};

static void destroy_thread(void *pointer)
{
    struct paired_thread *thread = pointer;
    g_array_unref(thread->frames);
    g_array_unref(thread->depths);
    g_array_unref(thread->waits);
    g_free(thread);
}

static struct paired_thread *find_thread(struct hit_pairing *pairing, uint32_t id)
{
    struct paired_thread *thread = g_hash_table_lookup(pairing->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct paired_thread, 1);
        thread->id = id;
        thread->frames = g_array_new(FALSE, FALSE, sizeof(struct paired_frame));
        thread->depths = g_array_new(FALSE, TRUE, sizeof(unsigned));
        thread->waits = g_array_new(FALSE, FALSE, sizeof(struct paired_event));
        g_hash_table_insert(pairing->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static struct paired_frame *top_frame(const struct paired_thread *thread)
{
    guint count = thread->frames->len;
    return count ? &g_array_index(thread->frames, struct paired_frame, count - 1) : NULL;
}

static void emit(struct hit_pairing *pairing, const struct paired_thread *thread,
                 enum paired_type type, struct paired_frame *frame, uint64_t end,
                 enum call_ending ending)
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
static void close_top(struct hit_pairing *pairing, struct paired_thread *thread, uint64_t end,
                      enum call_ending ending)
{
    struct paired_frame *frame = top_frame(thread);
    do {
        if (frame->verdict & VERDICT_SPANS_LOSS)
            ending = ENDING_INFERRED;
        emit(pairing, thread, PAIRED_INTERVAL, frame, end, ending);
        g_array_set_size(thread->frames, thread->frames->len - 1);
    } while ((frame = top_frame(thread)) && frame->awaits_tail_callee);
}

/* entered is the function that the thread's next hit enters, if any. */
static void settle_tail_call(struct hit_pairing *pairing, struct paired_thread *thread,
                             const struct probe *entered, uint64_t place)
{
    if (!thread->tail_target)
        return;
    struct paired_frame *frame = top_frame(thread);
    if (entered && entered->address == thread->tail_target && place == frame->key.place)
        frame->awaits_tail_callee = true;
    else
        close_top(pairing, thread, thread->tail_time, ENDING_AT_JUMP);
    thread->tail_target = 0;
    for (guint i = 0; i < thread->waits->len; i++)
        pairing->visitor(pairing->context, &g_array_index(thread->waits, struct paired_event, i));
    g_array_set_size(thread->waits, 0);
}

static void close_all(struct hit_pairing *pairing, struct paired_thread *thread, uint64_t end)
{
    settle_tail_call(pairing, thread, NULL, 0);
    while (thread->frames->len)
        close_top(pairing, thread, MAX(end, thread->now), ENDING_INFERRED);
}

static void close_abandoned(struct hit_pairing *pairing, struct paired_thread *thread,
                            uint64_t lowest_alive)
{
    for (const struct paired_frame *frame; (frame = top_frame(thread)) && !frame->probe->pair &&
                                           !(frame->verdict & VERDICT_RETURNS) &&
                                           frame->key.place < lowest_alive;)
        close_top(pairing, thread, thread->now, ENDING_INFERRED);
}

static void leave(struct hit_pairing *pairing, struct paired_thread *thread, struct call_key key,
                  uint64_t tail_target)
{
    for (guint depth = thread->frames->len; depth > 0; depth--) {
        const struct paired_frame *frame =
            &g_array_index(thread->frames, struct paired_frame, depth - 1);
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

static void pair_site(struct hit_pairing *pairing, struct paired_thread *thread,
                      const struct site *site, const struct hit *hit, const char *captured,
                      uint8_t verdict)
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
        struct paired_frame frame = {key,         probe,   spell_captures(site, captured),
                                     thread->now, verdict, false};
        if (is_timed)
            g_array_append_val(thread->frames, frame);
        else
            emit(pairing, thread, PAIRED_INSTANT, &frame, thread->now, ENDING_SEEN);
    }
    if (verdict & VERDICT_CLOSES)
        leave(pairing, thread, key, matching_jump_target(site, hit));
}

static void end_thread(struct hit_pairing *pairing, struct paired_thread *thread, const char *name)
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
    struct hit_pairing *pairing = context;
    uint8_t verdict = *pairing->next_verdict++;
    struct paired_thread *thread = find_thread(pairing, hit->thread);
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

bool pairing_replay(const struct hit_spool *spool, const struct planner *planner,
                    const struct process_image *image, uint64_t end, paired_visitor *visitor,
                    void *context)
{
    g_autoptr(GByteArray) verdicts = matching_judge(spool, image->number, planner);
    if (!verdicts)
        return false;
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread);
    struct hit_pairing pairing = {planner, image, verdicts->data, threads, visitor, context};
    bool was_read = hit_spool_visit(spool, image->number, pair_hit, &pairing);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, threads);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        close_all(&pairing, thread, end);
    return was_read;
}
