/* The starts, ends and instants of each thread of a run, in sequence. */
#include "analyzers/measureme/edges.h"

#include "analyzers/costs/walk.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

/* The walk meets an instant before it leaves the intervals that started after it. So instants wait
 * until the next start or end shows where they belong. */
struct thread_events {
    GArray *edges;
    GArray *instants;
    unsigned placed_instants;
};

struct collector {
    struct profile *profile;
    struct names *descriptions;
    GArray *thread_event_lists; /* by thread */
    GString *text;
};

static uint32_t describe(struct collector *collector, const struct event *event)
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

static struct thread_events *thread_events_of(const struct collector *collector, uint32_t thread)
{
    return &g_array_index(collector->thread_event_lists, struct thread_events, thread);
}

/* Time never runs backward, even where events came out of order. */
static void add_edge(struct thread_events *thread_events, struct edge edge)
{
    if (thread_events->edges->len)
        edge.time =
            MIN(edge.time, edge_at(thread_events->edges, thread_events->edges->len - 1)->time);
    g_array_append_val(thread_events->edges, edge);
}

static void place_instants(struct thread_events *thread_events, uint64_t since, uint32_t parent)
{
    for (; thread_events->placed_instants < thread_events->instants->len;
         thread_events->placed_instants++) {
        struct edge edge = *edge_at(thread_events->instants, thread_events->placed_instants);
        if (edge.time < since)
            return;
        edge.parent = parent;
        add_edge(thread_events, edge);
    }
    g_array_set_size(thread_events->instants, 0);
    thread_events->placed_instants = 0;
}

static bool prepare(void *context, GError **error G_GNUC_UNUSED)
{
    struct collector *collector = context;
    while (collector->thread_event_lists->len < collector->profile->threads->len) {
        struct thread_events thread_events = {
            .edges = g_array_new(false, false, sizeof(struct edge)),
            .instants = g_array_new(false, false, sizeof(struct edge))};
        g_array_append_val(collector->thread_event_lists, thread_events);
    }
    return true;
}

static void enter(void *context, struct frame *frame)
{
    struct thread_events *thread_events = thread_events_of(context, frame->event.thread);
    uint32_t parent = frame_parent(frame)->note;
    frame->note = describe(context, &frame->event) + 1;
    place_instants(thread_events, 0, parent);
    add_edge(thread_events, (struct edge){frame->event.end, frame->note - 1, parent, EDGE_END});
}

static void leave(void *context, const struct frame *frame)
{
    struct thread_events *thread_events = thread_events_of(context, frame->event.thread);
    place_instants(thread_events, frame->event.start, frame->note);
    add_edge(thread_events, (struct edge){frame->event.start, frame->note - 1,
                                          frame_parent(frame)->note, EDGE_START});
}

static void add_point(void *context, const struct event *event)
{
    if (event->type != EVENT_INSTANT)
        return;
    struct edge edge = {event->start, describe(context, event), NO_PARENT, EDGE_INSTANT};
    g_array_append_val(thread_events_of(context, event->thread)->instants, edge);
}

int edges_compare(const GArray *left, const GArray *right)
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

GPtrArray *edges_collect(struct profile *profile, struct names *descriptions, GError **error)
{
    static const struct visitor visitor = {
        .prepare = prepare, .enter = enter, .leave = leave, .point = add_point};
    g_autoptr(GArray) thread_event_lists = g_array_new(false, false, sizeof(struct thread_events));
    g_autoptr(GString) text = g_string_new(NULL);
    struct collector collector = {profile, descriptions, thread_event_lists, text};
    struct walk_totals totals = {0};
    bool is_walked = walk_profile(profile, &visitor, &collector, &totals, error);

    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_edges);
    for (uint32_t thread = 0; thread < thread_event_lists->len; thread++) {
        struct thread_events *thread_events = thread_events_of(&collector, thread);
        place_instants(thread_events, 0, NO_PARENT);
        if (thread_events->edges->len)
            g_ptr_array_add(threads, g_array_ref(thread_events->edges));
        g_array_unref(thread_events->edges);
        g_array_unref(thread_events->instants);
    }
    g_ptr_array_sort(threads, compare_threads);
    return is_walked ? g_steal_pointer(&threads) : NULL;
}
