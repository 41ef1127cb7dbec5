#include "analyzers/costs/stacks.h"

#include "analyzers/costs/stack_builder.h"
#include "decoder/input/parallel.h"

struct stacks_reading {
    struct stack_builder tree;
    struct stacks *stacks;
    struct catalog *catalog;
    const struct profile *profile;
    struct location_set *locations; /* NULL unless samples are merged by location */
    program_namer *name_program;    /* or NULL */
    uint64_t recorded_at;
    uint32_t program;
    bool has_title;
    bool has_parts;
};

static void add_sample(void *context, const struct event *sample)
{
    struct stacks_reading *reading = context;
    stack_builder_add_sample(&reading->tree, reading->program, reading->profile, sample);
}

static void add_calls(void *context, const struct event *figure)
{
    if (figure->figure == FIGURE_CALLS)
        add_sample(context, figure);
}

static void add_to_part(void *context, const struct event *event)
{
    struct stacks_reading *reading = context;
    stack_builder_add_to_part(&reading->tree, reading->program, reading->profile, event);
}

static void enter_frame(void *context, struct frame *frame)
{
    struct stacks_reading *reading = context;
    uint32_t parent = frame->depth > 1 ? frame_parent(frame)->note : reading->program;
    frame->note = stack_builder_find(&reading->tree, parent, frame->event.label);
}

static void leave_frame(void *context, const struct frame *frame)
{
    const struct stacks_reading *reading = context;
    struct node *node = stacks_node(reading->stacks, frame->note);
    node->self += frame->self;
    node->count += !catalog_kind(reading->catalog, frame->event.kind)->is_overhead;
}

static void leave_sum(void *context, const struct frame *frame, const struct call_sum *sum)
{
    const struct stacks_reading *reading = context;
    struct node *node = stacks_node(reading->stacks, frame->note);
    node->self += frame->self;
    node->count += sum->calls;
}

static const char *keep_text(const struct stacks_reading *reading, const char *text)
{
    struct names *labels = &reading->catalog->labels;
    return text ? names_text(labels, names_intern(labels, text)) : NULL;
}

/* Either text may be NULL. */
static void note_process(const struct stacks_reading *reading, const char *title, uint64_t start,
                         const char *exit_status)
{
    struct stacks *stacks = reading->stacks;
    if (title && (!stacks->first_title || start < stacks->first_start)) {
        stacks->first_title = keep_text(reading, title);
        stacks->first_start = start;
    }
    if (exit_status && strcmp(exit_status, "0") != 0)
        stacks->failed_status = keep_text(reading, exit_status);
}

/* A NULL `text` stands for several different titles. */
static void note_title(struct stacks_reading *reading, const char *text)
{
    const char *title = keep_text(reading, text);
    bool is_common = !reading->has_title || reading->stacks->title == title;
    reading->stacks->title = is_common ? title : NULL;
    reading->has_title = true;
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor of_intervals = {
        .enter = enter_frame, .leave = leave_frame, .leave_sum = leave_sum};
    static const struct visitor of_samples = {.sample = add_sample, .figure = add_calls};
    static const struct visitor of_parts = {.sample = add_to_part, .figure = add_to_part};
    struct stacks_reading *reading = context;
    const bool has_parts = reading->has_parts && profile->cost_source == COSTS_OF_FUNCTIONS;
    const struct visitor *visitor = has_parts                                 ? &of_parts
                                    : costs_have_stacks(profile->cost_source) ? &of_samples
                                                                              : &of_intervals;
    struct stacks *stacks = reading->stacks;
    g_autofree char *name = reading->name_program ? reading->name_program(profile) : NULL;
    uint32_t label =
        names_intern(&reading->catalog->labels, name ? name : profile->process.program);
    reading->profile = profile;
    reading->recorded_at = reading->locations ? profile_recording_time(profile) : 0;
    reading->program = stack_builder_find(&reading->tree, ROOT_NODE, label);
    note_title(reading, profile->process.title);
    const bool is_of_mmrec = profile->offer != OFFER_OTHER && profile->process.has_monotonic_start;
    note_process(reading, is_of_mmrec ? profile->process.title : NULL,
                 profile->process.monotonic_start, profile_find_fact(profile, FACT_EXIT_STATUS));

    uint64_t gaps_before = stacks->totals.gaps;
    if (!walk_profile(profile, visitor, reading, &stacks->totals, error))
        return false;
    stack_builder_end_profile(&reading->tree);
    struct node *program = stacks_node(stacks, reading->program);
    program->self += stacks->totals.gaps - gaps_before;
    program->count++;
    return true;
}

static uint32_t name_location(void *context, const struct stack_entry *entry)
{
    const struct stacks_reading *reading = context;
    return stack_entry_is_inlined(entry)
               ? FRAME_WITHOUT_NODE
               : location_set_intern(reading->locations, entry->location,
                                     reading->profile->choice.hides_inlined, reading->recorded_at);
}

static void reading_init(struct stacks_reading *reading, struct stacks *stacks,
                         struct catalog *catalog, struct location_set *locations)
{
    *reading =
        (struct stacks_reading){.stacks = stacks, .catalog = catalog, .locations = locations};
    stack_builder_init(&reading->tree, stacks, &catalog->labels);
    if (locations)
        stack_builder_name_frames(&reading->tree, name_location, reading);
}

static void *create_part(const void *whole, struct catalog *catalog)
{
    struct stacks_reading *part = g_new(struct stacks_reading, 1);
    reading_init(part, g_new(struct stacks, 1), catalog,
                 ((const struct stacks_reading *)whole)->locations);
    part->has_parts = ((const struct stacks_reading *)whole)->has_parts;
    part->name_program = ((const struct stacks_reading *)whole)->name_program;
    return part;
}

static void destroy_part(void *context)
{
    struct stacks_reading *part = context;
    stack_builder_finish(&part->tree);
    stacks_finish(part->stacks);
    g_free(part->stacks);
    g_free(part);
}

static bool merge_part(void *whole, void *context, const char *name, GError **error)
{
    struct stacks_reading *reading = whole;
    const struct stacks *part = ((const struct stacks_reading *)context)->stacks;
    uint32_t *numbers = g_new0(uint32_t, part->nodes->len);
    const bool has_locations = reading->locations && costs_have_stacks(part->totals.source);
    for (uint32_t number = ROOT_NODE + 1; number < part->nodes->len; number++) {
        const struct node *from = stacks_node(part, number);
        uint32_t label = has_locations && from->parent != ROOT_NODE
                             ? from->label
                             : names_intern(&reading->catalog->labels, stacks_label(part, number));
        numbers[number] = stack_builder_find(&reading->tree, numbers[from->parent], label);
        struct node *to = stacks_node(reading->stacks, numbers[number]);
        to->count += from->count;
        to->self += from->self;
    }
    g_free(numbers);
    if (((const struct stacks_reading *)context)->has_title)
        note_title(reading, part->title);
    note_process(reading, part->first_title, part->first_start, part->failed_status);
    return walk_totals_add(&reading->stacks->totals, &part->totals, name, error);
}

static bool read_inputs(struct stacks *stacks, struct inputs *inputs,
                        struct location_set *locations, bool has_parts, program_namer *name_program,
                        GError **error)
{
    static const struct division division = {add_profile, create_part, merge_part, destroy_part};
    struct stacks_reading reading;
    reading_init(&reading, stacks, &inputs->catalog, locations);
    reading.has_parts = has_parts;
    reading.name_program = name_program;
    bool is_built = inputs_visit_in_parallel(inputs, &division, &reading, error);
    stack_builder_finish(&reading.tree);
    return is_built;
}

bool stacks_init_by_location(struct stacks *stacks, struct inputs *inputs,
                             struct location_set *locations, GError **error)
{
    return read_inputs(stacks, inputs, locations, false, NULL, error);
}

bool stacks_init_by_origin(struct stacks *stacks, struct inputs *inputs,
                           struct location_set *locations, program_namer *name_program,
                           GError **error)
{
    return read_inputs(stacks, inputs, locations, false, name_program, error);
}

bool stacks_init_by_part(struct stacks *stacks, struct inputs *inputs,
                         struct location_set *locations, GError **error)
{
    return read_inputs(stacks, inputs, locations, true, NULL, error);
}

bool stacks_init(struct stacks *stacks, struct inputs *inputs, GError **error)
{
    return stacks_init_by_location(stacks, inputs, NULL, error);
}

void stacks_finish(struct stacks *stacks)
{
    g_array_unref(stacks->nodes);
}

static int compare_weights(const void *left_number, const void *right_number, void *stacks)
{
    const uint32_t left = *(const uint32_t *)left_number;
    const uint32_t right = *(const uint32_t *)right_number;
    if (stacks_node(stacks, left)->total != stacks_node(stacks, right)->total)
        return stacks_node(stacks, left)->total > stacks_node(stacks, right)->total ? -1 : 1;
    return strcmp(stacks_label(stacks, left), stacks_label(stacks, right));
}

void stacks_put_lightest_first(struct stacks *stacks)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = ROOT_NODE + 1; number < stacks->nodes->len; number++) {
        stacks_node(stacks, number)->first_child = NO_NODE;
        if (stacks_node(stacks, number)->parent != ROOT_NODE)
            g_array_append_val(order, number);
    }
    g_array_sort_with_data(order, compare_weights, stacks);
    for (unsigned i = 0; i < order->len; i++) {
        const uint32_t number = g_array_index(order, uint32_t, i);
        struct node *parent = stacks_node(stacks, stacks_node(stacks, number)->parent);
        stacks_node(stacks, number)->next_sibling = parent->first_child;
        parent->first_child = number;
    }
}

static int compare_widths(const void *left_number, const void *right_number, void *nodes)
{
    const uint64_t left = ((const struct node *)nodes)[*(const uint32_t *)left_number].total;
    const uint64_t right = ((const struct node *)nodes)[*(const uint32_t *)right_number].total;
    return (left < right) - (left > right);
}

GArray *stacks_list_widest_first(const struct stacks *stacks)
{
    GArray *order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 0; number < stacks->nodes->len; number++)
        if (stacks_node(stacks, number)->total)
            g_array_append_val(order, number);
    g_array_sort_with_data(order, compare_widths, stacks->nodes->data); /* which is stable */
    return order;
}

char *stacks_make_heading(const struct stacks *stacks, const struct data_quality *data_quality,
                          const char *chosen)
{
    if (chosen)
        return g_utf8_make_valid(chosen, -1);
    if (stacks->title)
        return g_strdup(stacks->title);
    const unsigned count = data_quality_count_processes(data_quality);
    if (count == 1 && stacks->first_title)
        return g_strdup(stacks->first_title);
    return stacks->first_title ? g_strdup_printf("%s and %u more %s", stacks->first_title,
                                                 count - 1, count == 2 ? "process" : "processes")
                               : g_strdup_printf("%u processes", count);
}

void stacks_descend(const struct stacks *stacks, uint32_t top, node_visitor *enter,
                    node_visitor *leave, void *context)
{
    uint32_t open = top;
    uint32_t next = stacks_node(stacks, top)->first_child;
    while (next != NO_NODE || open != top) {
        if (next != NO_NODE) {
            open = next;
            enter(context, open);
            next = stacks_node(stacks, open)->first_child;
        } else {
            leave(context, open);
            next = stacks_node(stacks, open)->next_sibling;
            open = stacks_node(stacks, open)->parent;
        }
    }
}
