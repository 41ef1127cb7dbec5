/* `summarize aggregate`: over runs that did the same, the steps from one edge to the next that were
 * shortest and longest, and that varied least and most. */
#include "analyzers/costs/walk.h"
#include "analyzers/measureme/outputs.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/model/model.h"

/* An edge is a start, an end or an instant. Two threads did the same if their sequences of edges
 * differ only in time. */

enum edge_type {
    EDGE_START,
    EDGE_END,
    EDGE_INSTANT
};

enum {
    NO_PARENT = 0
};

struct edge {
    uint64_t time;
    uint32_t event;  /* its kind, label and arguments, in the descriptions */
    uint32_t parent; /* likewise, plus 1; or NO_PARENT */
    enum edge_type type;
};

static inline const struct edge *edge_at(const GArray *edges, unsigned index)
{
    return &g_array_index(edges, struct edge, index);
}

/* The walk meets an instant before it leaves the intervals that started after it. So instants wait
 * until the next start or end shows where they belong. */
struct thread_edges {
    GArray *edges;
    GArray *instants;
    unsigned placed_instants;
};

struct edge_collector {
    struct profile *profile;
    struct names *descriptions;
    GArray *edges_by_thread; /* by thread */
    GString *text;
};

static uint32_t describe(struct edge_collector *collector, const struct event *event)
{
    const struct catalog *catalog = collector->profile->catalog;
    const struct kind *kind = catalog_kind(catalog, event->kind);
    GString *text = g_string_truncate(collector->text, 0);
    if (kind->call_column == NO_COLUMN) { /* rustc's ordinary calls go without saying. */
        escape_terminal(text, kind->name);
        text_add(text, " ");
    }
    text_add(text, "`");
    escape_terminal(text, names_text(&catalog->labels, event->label));
    text_add(text, "(");
    struct arguments arguments = profile_arguments(collector->profile, event);
    for (const char *argument; (argument = arguments_next(&arguments));) {
        escape_terminal(text, argument);
        text_add(text, arguments.count ? ", " : "");
    }
    text_add(text, ")`");
    return names_intern(collector->descriptions, text->str);
}

static struct thread_edges *thread_edges_of(const struct edge_collector *collector, uint32_t thread)
{
    return &g_array_index(collector->edges_by_thread, struct thread_edges, thread);
}

/* Time never runs backward, even where events came out of order. */
static void add_edge(struct thread_edges *thread_edges, struct edge edge)
{
    if (thread_edges->edges->len)
        edge.time =
            MIN(edge.time, edge_at(thread_edges->edges, thread_edges->edges->len - 1)->time);
    g_array_append_val(thread_edges->edges, edge);
}

static void place_instants(struct thread_edges *thread_edges, uint64_t since, uint32_t parent)
{
    for (; thread_edges->placed_instants < thread_edges->instants->len;
         thread_edges->placed_instants++) {
        struct edge edge = *edge_at(thread_edges->instants, thread_edges->placed_instants);
        if (edge.time < since)
            return;
        edge.parent = parent;
        add_edge(thread_edges, edge);
    }
    g_array_set_size(thread_edges->instants, 0);
    thread_edges->placed_instants = 0;
}

static bool prepare(void *context, GError **error G_GNUC_UNUSED)
{
    struct edge_collector *collector = context;
    while (collector->edges_by_thread->len < collector->profile->threads->len) {
        struct thread_edges thread_edges = {.edges = g_array_new(false, false, sizeof(struct edge)),
                                            .instants =
                                                g_array_new(false, false, sizeof(struct edge))};
        g_array_append_val(collector->edges_by_thread, thread_edges);
    }
    return true;
}

static void enter(void *context, struct frame *frame)
{
    struct thread_edges *thread_edges = thread_edges_of(context, frame->event.thread);
    uint32_t parent = frame_parent(frame)->note;
    frame->note = describe(context, &frame->event) + 1;
    place_instants(thread_edges, 0, parent);
    add_edge(thread_edges, (struct edge){frame->event.end, frame->note - 1, parent, EDGE_END});
}

static void leave(void *context, const struct frame *frame)
{
    struct thread_edges *thread_edges = thread_edges_of(context, frame->event.thread);
    place_instants(thread_edges, frame->event.start, frame->note);
    add_edge(thread_edges, (struct edge){frame->event.start, frame->note - 1,
                                         frame_parent(frame)->note, EDGE_START});
}

static void add_point(void *context, const struct event *event)
{
    if (event->type != EVENT_INSTANT)
        return;
    struct edge edge = {event->start, describe(context, event), NO_PARENT, EDGE_INSTANT};
    g_array_append_val(thread_edges_of(context, event->thread)->instants, edge);
}

/* Orders two threads' arrays of edges: 0 if the threads did the same. */
static int edges_compare(const GArray *left, const GArray *right)
{
    if (left->len != right->len)
        return left->len < right->len ? -1 : 1;
    for (unsigned i = 0; i < left->len; i++) {
        const struct edge *one = edge_at(left, i);
        const struct edge *other = edge_at(right, i);
        if (one->event != other->event)
            return one->event < other->event ? -1 : 1;
        if (one->type != other->type)
            return one->type < other->type ? -1 : 1;
    }
    return 0;
}

static int compare_threads(const void *left_element, const void *right_element)
{
    const GArray *left = *(GArray *const *)left_element;
    const GArray *right = *(GArray *const *)right_element;
    int order = edges_compare(left, right);
    uint64_t left_start = edge_at(left, left->len - 1)->time;
    uint64_t right_start = edge_at(right, right->len - 1)->time;
    return order ? order : (left_start > right_start) - (left_start < right_start);
}

static void free_edges(void *edges)
{
    g_array_unref(edges);
}

/* Gives an array of struct edge, last edge first, for each thread that has any. Threads that did
 * the same are neighbours, in the order in which they began. Fails as a profile_visitor does. */
static GPtrArray *edges_collect(struct profile *profile, struct names *descriptions, GError **error)
{
    static const struct visitor visitor = {
        .prepare = prepare, .enter = enter, .leave = leave, .point = add_point};
    g_autoptr(GArray) edges_by_thread = g_array_new(false, false, sizeof(struct thread_edges));
    g_autoptr(GString) text = g_string_new(NULL);
    struct edge_collector collector = {profile, descriptions, edges_by_thread, text};
    struct walk_totals totals = {0};
    bool is_walked = walk_profile(profile, &visitor, &collector, &totals, error);

    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_edges);
    for (uint32_t thread = 0; thread < edges_by_thread->len; thread++) {
        struct thread_edges *thread_edges = thread_edges_of(&collector, thread);
        place_instants(thread_edges, 0, NO_PARENT);
        if (thread_edges->edges->len)
            g_ptr_array_add(threads, g_array_ref(thread_edges->edges));
        g_array_unref(thread_edges->edges);
        g_array_unref(thread_edges->instants);
    }
    g_ptr_array_sort(threads, compare_threads);
    return is_walked ? g_steal_pointer(&threads) : NULL;
}

enum {
    RANK_LIMIT = 10
};

struct step_range {
    uint64_t least;
    uint64_t most;
};

/* A thread of the first run. Step i leads from edge i + 1 to edge i. */
struct sequence {
    GArray *edges;
    struct step_range *steps;
    unsigned runs; /* that had such a thread */
};

struct aggregate {
    struct names descriptions;
    GArray *sequences;
    unsigned runs;
    uint64_t threads; /* of all runs */
};

struct rank {
    uint64_t value;
    uint64_t occurrences;
    const struct edge *end; /* of one of them */
};

/* The most extreme distinct values, the very most first. */
struct step_ranking {
    const char *heading;
    bool seeks_largest;
    bool is_variance;
    unsigned count;
    struct rank ranks[RANK_LIMIT + 1];
};

static struct sequence *sequence_at(const struct aggregate *aggregate, unsigned index)
{
    return &g_array_index(aggregate->sequences, struct sequence, index);
}

static void add_steps(struct sequence *sequence, const GArray *edges)
{
    for (unsigned i = 0; i + 1 < edges->len; i++) {
        uint64_t length = edge_at(edges, i)->time - edge_at(edges, i + 1)->time;
        struct step_range *step = &sequence->steps[i];
        step->least = sequence->runs ? MIN(step->least, length) : length;
        step->most = MAX(step->most, length);
    }
    sequence->runs++;
}

/* Thread ids differ from run to run, so threads are paired by what they did. */
static bool add_run(void *context, struct profile *profile, GError **error)
{
    struct aggregate *aggregate = context;
    if (!measureme_check_source(profile->name, profile->cost_source, error))
        return false;
    g_autoptr(GPtrArray) threads = edges_collect(profile, &aggregate->descriptions, error);
    if (!threads)
        return false;
    for (unsigned i = 0; aggregate->runs == 0 && i < threads->len; i++) {
        GArray *edges = g_array_ref(threads->pdata[i]);
        struct sequence sequence = {edges, g_new0(struct step_range, edges->len), 0};
        g_array_append_val(aggregate->sequences, sequence);
    }
    bool has_pair = aggregate->sequences->len == 0 && threads->len == 0;
    for (unsigned known = 0, own = 0; known < aggregate->sequences->len && own < threads->len;) {
        struct sequence *sequence = sequence_at(aggregate, known);
        int order = edges_compare(sequence->edges, threads->pdata[own]);
        if (order == 0 && sequence->runs == aggregate->runs) {
            add_steps(sequence, threads->pdata[own]);
            has_pair = true;
        }
        known += order <= 0;
        own += order >= 0;
    }
    aggregate->runs++;
    aggregate->threads += threads->len;
    return has_pair || FAIL(error, ERROR_NOT_COMPARABLE,
                            "no thread of %s has the same sequence of events as in the runs before "
                            "it; mmprof aggregate compares runs that differ",
                            profile->name);
}

static void rank(struct step_ranking *ranking, uint64_t value, const struct edge *end)
{
    struct rank *ranks = ranking->ranks;
    unsigned at = ranking->count;
    while (at &&
           (ranking->seeks_largest ? value > ranks[at - 1].value : value < ranks[at - 1].value))
        at--;
    if (at && ranks[at - 1].value == value) {
        ranks[at - 1].occurrences++;
        return;
    }
    memmove(&ranks[at + 1], &ranks[at], (ranking->count - at) * sizeof *ranks);
    ranks[at] = (struct rank){value, 1, end};
    ranking->count = MIN(ranking->count + 1, RANK_LIMIT);
}

static void add_place(GString *out, const struct names *descriptions, const struct edge *end)
{
    const struct edge *start = end + 1;
    const char *first = names_text(descriptions, start->event);
    const char *second = names_text(descriptions, end->event);
    if (start->type == EDGE_START && end->type == EDGE_END)
        text_add(out, first);
    else if (start->type == EDGE_START)
        g_string_append_printf(out, "in %s, before %s", first, second);
    else if (end->type == EDGE_END)
        g_string_append_printf(out, "in %s, after %s", second, first);
    else if (start->parent == NO_PARENT)
        g_string_append_printf(out, "between %s and %s", first, second);
    else
        g_string_append_printf(out, "in %s,\n    between %s\n        and %s\n",
                               names_text(descriptions, start->parent - 1), first, second);
}

static void add_ranking(GString *out, const struct step_ranking *ranking, uint64_t steps,
                        const struct names *descriptions, const struct unit *unit)
{
    g_string_append_printf(out, "%s %u %s:\n", ranking->heading, ranking->count,
                           ranking->is_variance ? "variances" : "durations");
    for (unsigned i = 0; i < ranking->count; i++) {
        const struct rank *entry =
            &ranking->ranks[ranking->seeks_largest ? ranking->count - 1 - i : i];
        text_add(out, ranking->is_variance ? "  ±" : "  ");
        text_add_unsigned(out, ranking->is_variance ? entry->value / 2 : entry->value);
        text_add(out, ranking->is_variance && entry->value % 2 ? ".5 " : " ");
        escape_terminal(out, unit->name);
        text_add(out, ": ");
        if (entry->occurrences == 1) {
            add_place(out, descriptions, entry->end);
        } else {
            text_add_unsigned(out, entry->occurrences);
            text_add(out, " occurrences, or ");
            text_add_real(out, "%.2f", (double)entry->occurrences / (double)steps * 100);
            text_add(out, "%");
        }
        text_add(out, "\n");
    }
}

static void add_rankings(GString *out, const struct aggregate *aggregate, struct inputs *inputs)
{
    struct step_ranking rankings[] = {
        {.heading = "Smallest"},
        {.heading = "Largest", .seeks_largest = true},
        {.heading = "Smallest", .is_variance = true},
        {.heading = "Largest", .seeks_largest = true, .is_variance = true},
    };
    uint64_t steps = 0;
    uint64_t unpaired = aggregate->threads;
    for (unsigned i = 0; i < aggregate->sequences->len; i++) {
        const struct sequence *sequence = sequence_at(aggregate, i);
        if (sequence->runs < aggregate->runs)
            continue;
        unpaired -= aggregate->runs;
        for (unsigned step = 0; step + 1 < sequence->edges->len; step++, steps++) {
            const struct step_range range = sequence->steps[step];
            const uint64_t spread = range.most - range.least;
            const uint64_t values[] = {range.least, range.most, spread, spread};
            for (size_t which = 0; which < G_N_ELEMENTS(rankings); which++)
                rank(&rankings[which], values[which], edge_at(sequence->edges, step));
        }
    }
    for (size_t which = 0; which < G_N_ELEMENTS(rankings); which++) {
        text_add(out, which ? "\n" : "");
        add_ranking(out, &rankings[which], steps, &aggregate->descriptions,
                    &inputs->data_quality.unit);
    }
    if (unpaired)
        inputs_warn(inputs,
                    "left out %" G_GUINT64_FORMAT " of the runs' %" G_GUINT64_FORMAT
                    " threads, whose events differ between runs; mmprof aggregate takes those too",
                    unpaired, aggregate->threads);
}

bool measureme_write_aggregate(struct inputs *inputs, struct writer *writer, GError **error)
{
    g_autoptr(GArray) sequences = g_array_new(false, false, sizeof(struct sequence));
    struct aggregate aggregate = {.sequences = sequences};
    names_init(&aggregate.descriptions);
    bool is_read = inputs_visit(inputs, add_run, &aggregate, error);
    if (is_read)
        add_rankings(writer->text, &aggregate, inputs);
    for (unsigned i = 0; i < sequences->len; i++) {
        g_array_unref(sequence_at(&aggregate, i)->edges);
        g_free(sequence_at(&aggregate, i)->steps);
    }
    names_finish(&aggregate.descriptions);
    return is_read;
}
