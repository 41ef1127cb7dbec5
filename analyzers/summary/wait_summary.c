/* The sum of the waits cannot tell whether a run mostly waited: a busy
 * build has a make that waits throughout, and a busy server has idle threads. So a run has mostly
 * waited if all its threads together ran for less than half of its length. */
#include "analyzers/summary/wait_summary.h"

#include "analyzers/text/text.h"
#include "recorder/format/format.h"

enum {
    SHORTEST_RUN = 20000000, /* in ns; starting a process takes some waiting too */
    PLACE_LIMIT = 3,
    LEAST_FRACTION = 10, /* a place with less than a tenth of the first one's time is left out */
};

/* The waits of one kind from one function of one program. */
struct wait_place {
    char *text;
    uint64_t cost;
    bool is_for_child;
};

static const struct unit nanoseconds = {"wall-time", "ns"};

static void free_place(void *place)
{
    g_free(((struct wait_place *)place)->text);
    g_free(place);
}

void wait_summary_init(struct wait_summary *waiting)
{
    *waiting = (struct wait_summary){
        .places = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_place),
        .lives = g_array_new(false, true, sizeof(uint64_t)),
        .waits = g_array_new(false, true, sizeof(uint64_t)),
    };
}

void wait_summary_finish(struct wait_summary *waiting)
{
    g_hash_table_unref(waiting->places);
    g_array_unref(waiting->lives);
    g_array_unref(waiting->waits);
}

static void add_at(GArray *sums, uint32_t index, uint64_t cost)
{
    if (index >= sums->len)
        g_array_set_size(sums, index + 1);
    uint64_t *sum = &g_array_index(sums, uint64_t, index);
    *sum = sum_or_most(*sum, cost);
}

void wait_summary_add(struct wait_summary *waiting, const struct event *event)
{
    const uint64_t cost = event_stack_cost(event);
    const uint64_t end = sum_or_most(event->start, event->is_wait || event->count ? cost : 0);
    waiting->end = MAX(waiting->end, event->is_untimed ? UINT64_MAX : end);
    add_at(waiting->lives, event->thread, cost);
    if (event->type != EVENT_SAMPLE)
        add_at(waiting->waits, event->stack, cost);
}

static void add_place(struct wait_summary *waiting, const struct wait_place *more)
{
    struct wait_place *place = g_hash_table_lookup(waiting->places, more->text);
    if (!place) {
        place = g_new(struct wait_place, 1);
        *place = (struct wait_place){g_strdup(more->text), 0, more->is_for_child};
        g_hash_table_insert(waiting->places, place->text, place);
    }
    place->cost = sum_or_most(place->cost, more->cost);
}

/* The system call's wrapper only repeats the kind of the wait, so this finds the function that
 * called into the wrapper's module. NULL if the stack has no code. */
static const struct source_frame *find_caller(const struct profile *profile, uint32_t stack)
{
    enum {
        DEPTH_LIMIT = 64
    };
    const struct stack_entry *innermost = NULL;
    for (unsigned depth = 0; stack != NO_STACK && depth < DEPTH_LIMIT; depth++) {
        const struct stack_entry *entry = profile_stack_entry(profile, stack);
        const struct location *location = entry->location;
        stack = entry->caller;
        if ((location->origin != CODE_OF_USER && location->origin != CODE_OF_JIT) ||
            strcmp(entry->frame->function, MM_FRAME_CUT) == 0)
            continue;
        if (!innermost)
            innermost = entry;
        else if (g_strcmp0(location->module, innermost->location->module) != 0)
            return entry->frame;
    }
    return innermost ? innermost->frame : NULL;
}

static void add_stack(struct wait_summary *waiting, const struct profile *profile, uint32_t stack,
                      uint64_t cost)
{
    static const char *const for_children[] = {MM_FRAME_WAIT_PREFIX " wait4]",
                                               MM_FRAME_WAIT_PREFIX " waitid]", NULL};
    const char *kind = profile_stack_entry(profile, stack)->frame->function;
    /* A thread is preempted wherever it happens to be. */
    const struct source_frame *caller =
        strcmp(kind, MM_FRAME_WAIT_FOR_CPU) == 0 ? NULL : find_caller(profile, stack);
    g_autoptr(GString) text = g_string_new(kind);
    if (caller)
        g_string_append_printf(text, " from %s", caller->function);
    g_string_append_printf(text, " in %s", profile->process.program);
    add_place(waiting, &(struct wait_place){text->str, cost, g_strv_contains(for_children, kind)});
}

void wait_summary_end_profile(struct wait_summary *waiting, const struct profile *profile)
{
    if (unit_is_cpu_time(&profile->cost_unit)) {
        waiting->running = sum_or_most(waiting->running, profile->tally.cost);
        if (!profile->has_excluded_threads && !profile->lost)
            waiting->elapsed = MAX(waiting->elapsed, profile->process.lifetime);
        /* The costs of a thread may include what its children left unaccounted. */
        for (unsigned i = 0; i < waiting->lives->len; i++)
            waiting->elapsed = MAX(waiting->elapsed,
                                   MIN(g_array_index(waiting->lives, uint64_t, i), waiting->end));
        for (uint32_t stack = NO_STACK + 1; stack < waiting->waits->len; stack++)
            if (g_array_index(waiting->waits, uint64_t, stack))
                add_stack(waiting, profile, stack, g_array_index(waiting->waits, uint64_t, stack));
    }
    waiting->end = 0;
    g_array_set_size(waiting->lives, 0);
    g_array_set_size(waiting->waits, 0);
}

void wait_summary_merge(struct wait_summary *waiting, const struct wait_summary *more)
{
    waiting->running = sum_or_most(waiting->running, more->running);
    waiting->elapsed = MAX(waiting->elapsed, more->elapsed);
    GHashTableIter places;
    g_hash_table_iter_init(&places, more->places);
    for (void *place; g_hash_table_iter_next(&places, NULL, &place);)
        add_place(waiting, place);
}

static bool is_most_of_run(const struct wait_summary *waiting)
{
    return waiting->elapsed >= SHORTEST_RUN && waiting->running < waiting->elapsed / 2;
}

static int compare_places(const void *left_place, const void *right_place)
{
    const struct wait_place *left = *(const struct wait_place *const *)left_place;
    const struct wait_place *right = *(const struct wait_place *const *)right_place;
    if (left->cost != right->cost)
        return left->cost < right->cost ? 1 : -1;
    return strcmp(left->text, right->text);
}

/* A parent's wait for its child only repeats the child's waits, if those explain the run. */
static GPtrArray *list_longest(const struct wait_summary *waiting)
{
    GHashTableIter iterator;
    uint64_t explained = 0;
    g_hash_table_iter_init(&iterator, waiting->places);
    for (struct wait_place *place; g_hash_table_iter_next(&iterator, NULL, (void **)&place);)
        explained = sum_or_most(explained, place->is_for_child ? 0 : place->cost);
    GPtrArray *places = g_ptr_array_new();
    g_hash_table_iter_init(&iterator, waiting->places);
    for (struct wait_place *place; g_hash_table_iter_next(&iterator, NULL, (void **)&place);)
        if (!place->is_for_child || explained < (waiting->elapsed - waiting->running) / 2)
            g_ptr_array_add(places, place);
    g_ptr_array_sort(places, compare_places);
    struct wait_place *const *sorted = (void *)places->pdata;
    unsigned count = 0;
    while (count < MIN(places->len, PLACE_LIMIT) &&
           sorted[count]->cost >= sorted[0]->cost / LEAST_FRACTION)
        count++;
    g_ptr_array_set_size(places, (int)count);
    return places;
}

void wait_summary_describe(GString *out, const struct wait_summary *waiting)
{
    if (!is_most_of_run(waiting))
        return;
    g_autoptr(GPtrArray) places = list_longest(waiting);
    text_add(out, places->len ? "The run mostly waited: it was on a CPU for "
                              : "The run may have mostly waited: its samples cover ");
    text_add_cost(out, waiting->running, &nanoseconds);
    text_add(out, " of ");
    text_add_cost(out, waiting->elapsed, &nanoseconds);
    for (unsigned i = 0; i < places->len; i++) {
        const struct wait_place *place = places->pdata[i];
        text_add(out, i ? "; " : ". Its threads spent ");
        text_add_cost(out, place->cost, &nanoseconds);
        g_string_append_printf(out, " in %s", place->text);
    }
    text_add(out, places->len ? ". --wall adds the waits to the costs."
                              : ". mmrec -- COMMAND records where a program waits.");
}

void wait_summary_add_json(struct json_writer *json, const struct wait_summary *waiting)
{
    if (!is_most_of_run(waiting))
        return;
    g_autoptr(GPtrArray) places = list_longest(waiting);
    json_writer_break(json, 1);
    json_writer_begin(json, "waiting", '{');
    json_writer_number(json, "elapsed", waiting->elapsed);
    json_writer_begin(json, "places", '[');
    for (unsigned i = 0; i < places->len; i++) {
        const struct wait_place *place = places->pdata[i];
        json_writer_begin(json, NULL, '{');
        json_writer_text(json, "place", place->text);
        json_writer_number(json, "time", place->cost);
        json_writer_end(json, '}');
    }
    json_writer_end(json, ']');
    json_writer_end(json, '}');
}
