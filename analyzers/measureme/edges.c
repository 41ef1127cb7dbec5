/* The starts, ends and instants of each thread of a run, in sequence. */
#include "analyzers/measureme/edges.h"

#include "analyzers/costs/walk.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

/* The walk meets an instant before it leaves the intervals that started after it. So instants wait
 * until the next start or end shows where they belong. */
struct strand {
    GArray *edges;
    GArray *instants;
    unsigned placed_instants;
};

struct collector {
    struct profile *profile;
    struct names *descriptions;
    GArray *strands; /* by thread */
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

static struct strand *strand_of(const struct collector *collector, uint32_t thread)
{
    return &g_array_index(collector->strands, struct strand, thread);
}

/* Time never runs backward, even where events came out of order. */
static void add_edge(struct strand *strand, struct edge edge)
{
    if (strand->edges->len)
        edge.time = MIN(edge.time, edge_at(strand->edges, strand->edges->len - 1)->time);
    g_array_append_val(strand->edges, edge);
}

static void place_instants(struct strand *strand, uint64_t since, uint32_t parent)
{
    for (; strand->placed_instants < strand->instants->len; strand->placed_instants++) {
        struct edge edge = *edge_at(strand->instants, strand->placed_instants);
        if (edge.time < since)
            return;
        edge.parent = parent;
        add_edge(strand, edge);
    }
    g_array_set_size(strand->instants, 0);
    strand->placed_instants = 0;
}

static bool prepare(void *context, GError **error G_GNUC_UNUSED)
{
    struct collector *collector = context;
    while (collector->strands->len < collector->profile->threads->len) {
        struct strand strand = {.edges = g_array_new(false, false, sizeof(struct edge)),
                                .instants = g_array_new(false, false, sizeof(struct edge))};
        g_array_append_val(collector->strands, strand);
    }
    return true;
}

static void enter(void *context, struct frame *frame)
{
    struct strand *strand = strand_of(context, frame->event.thread);
    uint32_t parent = frame_parent(frame)->note;
    frame->note = describe(context, &frame->event) + 1;
    place_instants(strand, 0, parent);
    add_edge(strand, (struct edge){frame->event.end, frame->note - 1, parent, EDGE_END});
}

static void leave(void *context, const struct frame *frame)
{
    struct strand *strand = strand_of(context, frame->event.thread);
    place_instants(strand, frame->event.start, frame->note);
    add_edge(strand, (struct edge){frame->event.start, frame->note - 1, frame_parent(frame)->note,
                                   EDGE_START});
}

static void add_point(void *context, const struct event *event)
{
    if (event->type != EVENT_INSTANT)
        return;
    struct edge edge = {event->start, describe(context, event), NO_PARENT, EDGE_INSTANT};
    g_array_append_val(strand_of(context, event->thread)->instants, edge);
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
    g_autoptr(GArray) strands = g_array_new(false, false, sizeof(struct strand));
    g_autoptr(GString) text = g_string_new(NULL);
    struct collector collector = {profile, descriptions, strands, text};
    struct walk_totals totals = {0};
    bool is_walked = walk_profile(profile, &visitor, &collector, &totals, error);

    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_edges);
    for (uint32_t thread = 0; thread < strands->len; thread++) {
        struct strand *strand = strand_of(&collector, thread);
        place_instants(strand, 0, NO_PARENT);
        if (strand->edges->len)
            g_ptr_array_add(threads, g_array_ref(strand->edges));
        g_array_unref(strand->edges);
        g_array_unref(strand->instants);
    }
    g_ptr_array_sort(threads, compare_threads);
    return is_walked ? g_steal_pointer(&threads) : NULL;
}
