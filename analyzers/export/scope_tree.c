/* Feeds the walk to the recorder's tree printer. The walk goes backward, so each thread's trees
 * are gathered and then written last first. Samples have no calls to put in order, so they are
 * merged by stack, and the heaviest come first. */
#include "analyzers/export/scope_tree.h"

#include <inttypes.h>

#include "analyzers/costs/stack_builder.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/input/time_range.h"

#define EARLIER_LABEL "[earlier]" /* an interval's time in earlier periods */

enum {
    INDENT_OF_LEVEL = 4
};

/* What the printer does not keep of a slow interval. */
struct slow_interval {
    struct event event;
    uint64_t earlier;
    uint64_t level; /* 0 for a root */
};

struct thread_trees {
    struct mmrec_tree tree;
    GString *text;
    GArray *ends; /* of each tree in text */
    GArray *slow; /* under the present root. The walk leaves them in the reverse order of their
                     lines. */
    uint64_t inner_earlier; /* of the latest interval that was left and has an earlier part */
};

struct scope_trees {
    const struct mmrec_tree_filter *filter;
    struct writer *writer;
    struct profile *profile;
    struct timeline timeline;
    char *unit;
    GArray *threads;
    bool has_several_profiles;
    bool has_trees;
    struct stack_builder samples; /* below a node for each thread */
};

static struct thread_trees *trees_of(const struct scope_trees *gathering, uint32_t thread)
{
    return &g_array_index(gathering->threads, struct thread_trees, thread);
}

static void free_trees(void *element)
{
    struct thread_trees *trees = element;
    mmrec_tree_finish(&trees->tree);
    g_string_free(trees->text, true);
    g_array_unref(trees->ends);
    g_array_unref(trees->slow);
}

static bool add_threads(void *context, GError **error G_GNUC_UNUSED)
{
    struct scope_trees *gathering = context;
    while (gathering->threads->len < gathering->profile->threads->len) {
        struct thread_trees trees = {
            .tree = {.filter = gathering->filter,
                     .divisor = unit_is_time(&gathering->profile->cost_unit) ? 1000000 : 1,
                     .unit = gathering->unit,
                     .is_backward = true,
                     .nodes.reallocate = g_try_realloc,
                     .buckets.reallocate = g_try_realloc},
            .text = g_string_new(NULL),
            .ends = g_array_new(false, false, sizeof(size_t)),
            .slow = g_array_new(false, false, sizeof(struct slow_interval)),
        };
        g_array_append_val(gathering->threads, trees);
    }
    return true;
}

/* Whether the walk made the event up, for the time in which events are missing. */
static bool is_gap(const struct event *event)
{
    return event->detail == NO_DETAIL;
}

static bool is_slow(const struct mmrec_tree *tree, uint64_t duration)
{
    return duration / tree->divisor > tree->filter->threshold;
}

/* A gap is no call, so it is neither a root nor counted among the quick ones. Like ???, it gets no
 * line where it is all of its interval. */
static void enter(void *context, struct frame *frame)
{
    struct scope_trees *gathering = context;
    struct mmrec_tree *tree = &trees_of(gathering, frame->event.thread)->tree;
    const char *label = names_text(&gathering->profile->catalog->labels, frame->event.label);
    const bool is_left_out = is_gap(&frame->event) &&
                             (!frame_parent(frame)->note || !is_slow(tree, frame_duration(frame)) ||
                              frame_duration(frame) == frame_duration(frame_parent(frame)));
    frame->note = !is_left_out && mmrec_tree_open(tree, label, (struct mmrec_tree_mark){0});
}

static void add_line(void *text, size_t indent, const char *lead, const char *label,
                     const char *tail)
{
    text_add_spaces(text, indent);
    escape_terminal(text, lead); /* `lead` contains the input's unit */
    escape_terminal(text, label);
    text_add(text, tail);
}

static void add_details(GString *out, const struct scope_trees *gathering,
                        const struct slow_interval *slow)
{
    const struct event *event = &slow->event;
    struct profile *profile = gathering->profile;
    struct arguments arguments = profile_arguments(profile, event);
    text_add(out, arguments.count ? " @ " : "");
    for (const char *argument; (argument = arguments_next(&arguments));) {
        escape_terminal(out, argument);
        text_add(out, arguments.count ? ", " : "");
    }
    text_add(out, event->continues ? " (continues)" : "");
    if (!unit_is_clock(&profile->unit))
        return;
    const uint64_t start =
        sum_or_most(event->start, timeline_offset(&gathering->timeline, profile));
    const uint64_t microseconds = (start - MIN(start, slow->earlier)) / 1000;
    g_string_append_printf(out, "  [at %" PRIu64 ".%06" PRIu64 "s]", microseconds / 1000000,
                           microseconds % 1000000);
}

struct printing {
    const struct scope_trees *gathering;
    struct thread_trees *trees;
};

/* A parent's sums and its ??? come after all of its slow children, so the next slow interval is
 * then on a level further out. */
static void add_interval_line(void *context, size_t indent, const char *lead, const char *label,
                              const char *tail)
{
    const struct printing *printing = context;
    GString *text = printing->trees->text;
    GArray *slow = printing->trees->slow;
    const struct slow_interval *next =
        slow->len ? &g_array_index(slow, struct slow_interval, slow->len - 1) : NULL;
    add_line(text, indent, lead, label, "");
    if (next && next->level * INDENT_OF_LEVEL == indent) {
        if (!is_gap(&next->event))
            add_details(text, printing->gathering, next);
        g_array_set_size(slow, slow->len - 1);
    }
    text_add(text, tail);
}

static void close_interval(const struct scope_trees *gathering, const struct event *event,
                           uint64_t earlier)
{
    struct thread_trees *trees = trees_of(gathering, event->thread);
    struct mmrec_tree *tree = &trees->tree;
    const uint64_t duration = sum_or_most(event->end - event->start, earlier);
    if (is_slow(tree, duration)) {
        const struct slow_interval slow = {*event, earlier, tree->depth - 1};
        g_array_append_val(trees->slow, slow);
    }
    if (mmrec_tree_close(tree, duration, add_interval_line, &(struct printing){gathering, trees}))
        g_array_append_val(trees->ends, trees->text->len);
}

/* The intervals that began in earlier periods are nested in each other, and the walk leaves the
 * innermost first. Each gets a line for the earlier time that the next one in does not have. */
static void leave(void *context, const struct frame *frame)
{
    const struct scope_trees *gathering = context;
    struct thread_trees *trees = trees_of(gathering, frame->event.thread);
    if (!frame->note)
        return;
    const uint64_t earlier =
        range_filter_of(gathering->profile) ? 0 : frame_earlier_part(frame, gathering->profile);
    if (earlier) {
        const struct event gap = {.end = earlier - MIN(earlier, trees->inner_earlier),
                                  .detail = NO_DETAIL,
                                  .thread = frame->event.thread};
        trees->inner_earlier = earlier;
        if (is_slow(&trees->tree, gap.end) &&
            mmrec_tree_open(&trees->tree, EARLIER_LABEL, (struct mmrec_tree_mark){0}))
            close_interval(gathering, &gap, 0);
    }
    close_interval(gathering, &frame->event, earlier);
}

static void leave_gap(void *context, const struct frame *frame,
                      const struct call_sum *sum G_GNUC_UNUSED)
{
    leave(context, frame);
}

struct replay {
    struct thread_trees *trees;
    const struct stacks *stacks;
    GByteArray *are_open; /* by depth: whether the printer took the node */
    GString *label;
    uint32_t root;
};

/* A wait and the kernel's time have a cost and no samples, and an inlined function has no calls. */
static void add_count_to_label(const struct replay *replay, uint32_t number)
{
    const uint64_t count = stacks_count(replay->stacks, number);
    if (count == 0)
        return;
    text_add(replay->label, " (");
    text_add_count_of(replay->label, count,
                      replay->stacks->totals.source == COSTS_OF_SAMPLES ? "sample" : "call");
    text_add(replay->label, ")");
}

/* The filter has to see a root's plain label, so a root gets its count only when it is
 * printed. */
static void enter_stack(void *context, uint32_t number)
{
    struct replay *replay = context;
    g_string_assign(replay->label, stacks_label(replay->stacks, number));
    if (replay->trees->tree.depth)
        add_count_to_label(replay, number);
    else
        replay->root = number;
    const guint8 is_open =
        mmrec_tree_open(&replay->trees->tree, replay->label->str, (struct mmrec_tree_mark){0});
    g_byte_array_append(replay->are_open, &is_open, 1);
}

static void add_sampled_line(void *context, size_t indent, const char *lead, const char *label,
                             const char *tail_of_calls G_GNUC_UNUSED)
{
    struct replay *replay = context;
    /* The printer's line for what no child has is a function's self cost here. */
    g_string_assign(replay->label, indent && g_str_equal(label, "???") ? "(self)" : label);
    if (indent == 0)
        add_count_to_label(replay, replay->root);
    add_line(replay->trees->text, indent, lead, replay->label->str, "\n");
}

static void leave_stack(void *context, uint32_t number)
{
    struct replay *replay = context;
    struct thread_trees *trees = replay->trees;
    const bool is_open = replay->are_open->data[replay->are_open->len - 1];
    g_byte_array_set_size(replay->are_open, replay->are_open->len - 1);
    if (is_open && mmrec_tree_close(&trees->tree, stacks_node(replay->stacks, number)->total,
                                    add_sampled_line, replay))
        g_array_append_val(trees->ends, trees->text->len);
}

static void replay_stacks(struct thread_trees *trees, const struct stacks *stacks, uint32_t base)
{
    g_autoptr(GByteArray) are_open = g_byte_array_new();
    g_autoptr(GString) label = g_string_new(NULL);
    struct replay replay = {trees, stacks, are_open, .label = label};
    stacks_descend(stacks, base, enter_stack, leave_stack, &replay);
}

static void add_sample(void *context, const struct event *sample)
{
    struct scope_trees *gathering = context;
    const uint32_t base = stack_builder_find(&gathering->samples, ROOT_NODE, sample->thread);
    stack_builder_add_sample(&gathering->samples, base, gathering->profile, sample);
}

static void add_calls(void *context, const struct event *figure)
{
    if (figure->figure == FIGURE_CALLS)
        add_sample(context, figure);
}

static bool gather_samples(struct scope_trees *gathering, GError **error)
{
    static const struct visitor visitor = {
        .prepare = add_threads, .sample = add_sample, .figure = add_calls};
    struct stacks stacks;
    stack_builder_init(&gathering->samples, &stacks, &gathering->profile->catalog->labels);
    bool is_walked = walk_profile(gathering->profile, &visitor, gathering, &stacks.totals, error);
    stack_builder_finish(&gathering->samples);
    stacks_put_lightest_first(&stacks);
    for (uint32_t base = stacks_node(&stacks, ROOT_NODE)->first_child; is_walked && base != NO_NODE;
         base = stacks_node(&stacks, base)->next_sibling)
        replay_stacks(trees_of(gathering, stacks_node(&stacks, base)->label), &stacks, base);
    stacks_finish(&stacks);
    return is_walked;
}

static void write_heading(const struct scope_trees *gathering, const struct thread *thread)
{
    const struct process *process = &gathering->profile->process;
    g_autofree char *heading = g_strdup_printf(
        "%s (pid %" PRIu32 "), thread %" PRIu32 "%s%s:", process->title, process->id, thread->id,
        thread->name ? " " : "", thread->name ? thread->name : "");
    GString *out = gathering->writer->text;
    text_add(out, gathering->has_trees ? "\n" : "");
    escape_terminal(out, heading);
    text_add(out, "\n");
}

static bool write_threads(struct scope_trees *gathering, GError **error)
{
    g_autoptr(GArray) numbers = profile_list_threads(gathering->profile);
    add_threads(gathering, error);
    for (unsigned i = 0; i < numbers->len; i++) {
        uint32_t number = g_array_index(numbers, uint32_t, i);
        const struct thread_trees *trees = trees_of(gathering, number);
        if (trees->tree.is_short_of_memory)
            return FAIL(error, ENOMEM, "no memory for the trees; raise the filter's threshold");
        if (trees->ends->len && (gathering->has_several_profiles || numbers->len > 1))
            write_heading(gathering, profile_thread(gathering->profile, number));
        for (unsigned tree = trees->ends->len; tree--; gathering->has_trees = true) {
            size_t start = tree ? g_array_index(trees->ends, size_t, tree - 1) : 0;
            text_add_bytes(gathering->writer->text, trees->text->str + start,
                           g_array_index(trees->ends, size_t, tree) - start);
            writer_advance(gathering->writer);
        }
    }
    return writer_check(gathering->writer, error);
}

static bool visit(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.prepare = add_threads,
                                           .enter = enter,
                                           .leave = leave,
                                           .leave_sum = leave_gap,
                                           .needs_times = true};
    struct scope_trees *gathering = context;
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_trees));
    g_array_set_clear_func(threads, free_trees);
    g_autofree char *unit = unit_is_time(&profile->cost_unit)
                                ? g_strdup("ms")
                                : g_strconcat(" ", profile->cost_unit.name, NULL);
    gathering->profile = profile;
    gathering->threads = threads;
    gathering->unit = unit;
    bool is_gathered =
        costs_have_stacks(profile->cost_source)
            ? gather_samples(gathering, error)
            : walk_profile(profile, &visitor, gathering, &(struct walk_totals){0}, error);
    return is_gathered && write_threads(gathering, error);
}

bool export_tree(struct inputs *inputs, const struct mmrec_tree_filter *filter,
                 struct writer *writer, GError **error)
{
    struct scope_trees gathering = {.filter = filter,
                                    .writer = writer,
                                    .has_several_profiles = inputs_have_several_profiles(inputs)};
    if (!timeline_init(&gathering.timeline, inputs, error))
        return false;
    if (time_range_is_set(inputs->range)) {
        text_add(writer->text, "Only the part of the recording ");
        time_range_describe(writer->text, inputs->range);
        text_add(writer->text, ":\n");
    }
    if (!inputs_visit(inputs, visit, &gathering, error))
        return false;
    if (!gathering.has_trees)
        inputs_warn(
            inputs, "no scope or function that the filter admits as a root is above %" PRIu64 " %s",
            filter->threshold,
            unit_is_time(&inputs->data_quality.unit) ? "ms" : inputs->data_quality.unit.name);
    return true;
}
