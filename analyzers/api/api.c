/* libmmprof's public functions. They check options, turn a GError into a number and a message,
 * and give events their public form. */
#include "analyzers/mmprof.h"

#include <string.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/costs/walk.h"
#include "analyzers/export/exports.h"
#include "analyzers/summary/summary_tables.h"
#include "decoder/input/inputs.h"
#include "decoder/model/calls.h"

struct callback_walk {
    mmprof_event_callback *callback;
    void *context;
    const struct mmprof_walk_options *options;
    struct profile *profile;
    GArray *arguments; /* of const char *, ended by NULL */
    GArray *stack;     /* likewise */
    GArray *frames;
    GArray *frame_list; /* of pointers into `frames`, ended by NULL */
    int answer;
};

static bool check_answer(void *context, GError **error)
{
    const struct callback_walk *walk = context;
    return !walk->answer || FAIL(error, ECANCELED, "the callback ended the walk");
}

static void list_stack(struct callback_walk *walk, const struct event *event)
{
    const struct profile *profile = walk->profile;
    g_array_set_size(walk->stack, 0);
    g_array_set_size(walk->frames, 0);
    g_array_set_size(walk->frame_list, 0);
    for (uint32_t stack = profile_stack(profile, event); stack != NO_STACK;) {
        const struct stack_entry *entry = profile_stack_entry(profile, stack);
        const char *label = names_text(&profile->catalog->labels, entry->label);
        g_array_append_val(walk->stack, label);
        const struct mmprof_frame frame = {label, entry->location->module, entry->frame->file,
                                           entry->frame->line, stack_entry_is_inlined(entry)};
        g_array_append_val(walk->frames, frame);
        stack = entry->caller;
    }
    for (unsigned i = 0; i < walk->frames->len; i++) {
        const struct mmprof_frame *frame = &g_array_index(walk->frames, struct mmprof_frame, i);
        g_array_append_val(walk->frame_list, frame);
    }
}

/* Fills in what every type of event has. */
static void deliver(struct callback_walk *walk, const struct event *event,
                    struct mmprof_event *public)
{
    struct profile *profile = walk->profile;
    if (walk->answer)
        return;
    g_array_set_size(walk->arguments, 0);
    struct arguments arguments =
        walk->options->arguments ? profile_arguments(profile, event) : (struct arguments){0};
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_array_append_val(walk->arguments, argument);
    if (walk->options->stacks)
        list_stack(walk, event);

    public->stack = (void *)walk->stack->data;
    public->frames = (void *)walk->frame_list->data;
    public->untimed = event->is_untimed;
    public->wait = event->is_wait;
    public->label = names_text(&profile->catalog->labels, event->label);
    public->kind = catalog_kind(profile->catalog, event->kind)->name;
    public->arguments = (void *)walk->arguments->data;
    public->program = profile->process.program;
    public->process_id = profile->process.id;
    public->thread_id = profile_thread(profile, event->thread)->id;
    public->start = event->start;
    if (!profile->error)
        walk->answer = walk->callback(public, walk->context);
}

static void deliver_interval(void *context, const struct frame *frame)
{
    struct callback_walk *walk = context;
    const struct names *labels = &walk->profile->catalog->labels;
    struct mmprof_event public = {
        .type = MMPROF_EVENT_INTERVAL,
        .end = frame->event.end,
        .self = walk->profile->cost_source == COSTS_OF_INTERVALS ? frame->self : 0,
        .parent = frame->depth > 1 ? names_text(labels, frame_parent(frame)->event.label) : NULL,
        .depth = frame->depth - 1,
        .unfinished = frame->event.is_unfinished,
    };
    deliver(walk, &frame->event, &public);
}

static void deliver_point(void *context, const struct event *event)
{
    bool is_value = event->type == EVENT_VALUE;
    struct mmprof_event public = {
        .type = is_value ? MMPROF_EVENT_VALUE : MMPROF_EVENT_INSTANT,
        .end = event->start,
        .value = is_value ? event->value : 0,
    };
    deliver(context, event, &public);
}

static void deliver_sample(void *context, const struct event *event)
{
    struct mmprof_event public = {
        .type = MMPROF_EVENT_SAMPLE,
        .end = event->is_wait ? sum_or_most(event->start, event->weight) : event->start,
        .self = event->weight,
        .samples = event->count,
    };
    deliver(context, event, &public);
}

static void deliver_wait(void *context, const struct event *event)
{
    deliver(context, event, &(struct mmprof_event){MMPROF_EVENT_INTERVAL, .end = event->end});
}

static bool deliver_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.prepare = check_answer,
                                           .leave = deliver_interval,
                                           .point = deliver_point,
                                           .sample = deliver_sample,
                                           .wait = deliver_wait};
    struct callback_walk *walk = context;
    struct walk_totals totals = {0};
    walk->profile = profile;
    return walk_profile(profile, &visitor, walk, &totals, error) && check_answer(walk, error);
}

/* Returns what callback ended the walk with, or 0. Sets *error for that too. */
static int deliver_events(struct inputs *inputs, const struct mmprof_walk_options *options,
                          mmprof_event_callback *callback, void *context, GError **error)
{
    g_autoptr(GArray) arguments = g_array_new(true, false, sizeof(const char *));
    g_autoptr(GArray) stack = g_array_new(true, false, sizeof(const char *));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct mmprof_frame));
    g_autoptr(GArray) frame_list = g_array_new(true, false, sizeof(const struct mmprof_frame *));
    struct callback_walk walk = {callback,
                                 context,
                                 options,
                                 .arguments = arguments,
                                 .stack = stack,
                                 .frames = frames,
                                 .frame_list = frame_list};
    inputs_visit(inputs, deliver_profile, &walk, error);
    return walk.answer;
}

struct mmprof_inputs {
    struct inputs inputs;
    GError *error;
    struct mmprof_status status;
    bool has_status;
    bool was_read;
};

struct mmprof_summary {
    struct summary summary;
    struct mmprof_inputs *owner;
};

static GError **begin_call(struct mmprof_inputs *inputs)
{
    g_clear_error(&inputs->error);
    return &inputs->error;
}

static int end_call(const struct mmprof_inputs *inputs)
{
    return inputs->error ? -inputs->error->code : 0;
}

static int end_read(struct mmprof_inputs *inputs)
{
    const struct data_quality *data_quality = &inputs->inputs.data_quality;
    inputs->status = (struct mmprof_status){
        .counter = data_quality->unit.counter,
        .unit = data_quality->unit.name,
        .lost = data_quality->lost,
        .incomplete = data_quality->is_incomplete,
        .invalid = data_quality->is_invalid,
        .ticks_per_second = data_quality->unit.name ? unit_frequency(&data_quality->unit) : 0,
        .samples = data_quality->samples.count,
        .cut_samples = data_quality->samples.cut,
        .margin = margin_of_squares(data_quality->samples.squares),
        .dropped_functions = data_quality->dropped,
        .sampler = sampler_name(data_quality->sampler),
        .merged = data_quality->samples.merged,
        .overwritten = data_quality->overwritten,
        .summed = data_quality->summed,
        .only_kept_events = data_quality->lacks_totals || data_quality->lacks_periods,
    };
    inputs->was_read = true;
    inputs->has_status = !inputs->error;
    return end_call(inputs);
}

/* `options` starts as the defaults. The caller's struct may be older and shorter than ours, or
 * newer and longer, which is fine as long as it leaves the members unknown to us at zero. So a
 * new member must start at or past the old sizeof, never in the padding before it. */
static bool copy_options(void *options, size_t size, const void *given, GError **error)
{
    if (!given)
        return true;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return FAIL(error, EINVAL, "the options have no size; set it to sizeof their struct");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return FAIL(error, ERROR_UNSUPPORTED,
                        "the options need a newer libmmprof than " PROJECT_VERSION);
    memcpy(options, given, MIN(size, given_size));
    return true;
}

struct mmprof_inputs *mmprof_inputs_create(void)
{
    struct mmprof_inputs *inputs = g_new0(struct mmprof_inputs, 1);
    inputs_init(&inputs->inputs);
    return inputs;
}

void mmprof_inputs_destroy(struct mmprof_inputs *inputs)
{
    if (!inputs)
        return;
    inputs_finish(&inputs->inputs);
    g_clear_error(&inputs->error);
    g_free(inputs);
}

int mmprof_inputs_add(struct mmprof_inputs *inputs, const char *path)
{
    inputs_add(&inputs->inputs, path, begin_call(inputs));
    return end_call(inputs);
}

void mmprof_inputs_select_thread(struct mmprof_inputs *inputs, const char *pattern)
{
    inputs_select_thread(&inputs->inputs, pattern);
}

int mmprof_inputs_select_range(struct mmprof_inputs *inputs, uint64_t from, uint64_t to)
{
    GError **error = begin_call(inputs);
    if (from < to)
        inputs_select_range(&inputs->inputs, (struct time_range){from, to});
    else
        error_set(error, EINVAL, "a range must start before it ends");
    return end_call(inputs);
}

static bool check_unread(const struct mmprof_inputs *inputs, GError **error)
{
    return !inputs->was_read ||
           FAIL(error, EINVAL, "the inputs were read already; choose their costs before that");
}

static bool check_weighing(const char *event, enum mmprof_weighing weighing, GError **error)
{
    if ((unsigned)weighing > MMPROF_WEIGH_FUNCTIONS)
        return FAIL(error, EINVAL, "there is no weighing %d", (int)weighing);
    return !event || (weighing != MMPROF_WEIGH_INTERVALS && weighing != MMPROF_WEIGH_FUNCTIONS) ||
           FAIL(error, EINVAL, "weighing %s leaves samples out, so it takes no event",
                weighing == MMPROF_WEIGH_INTERVALS ? "intervals" : "functions");
}

int mmprof_inputs_choose_costs(struct mmprof_inputs *inputs, const char *event,
                               enum mmprof_weighing weighing)
{
    GError **error = begin_call(inputs);
    struct cost_choice *choice = &inputs->inputs.choice;
    if (check_unread(inputs, error) && check_weighing(event, weighing, error)) {
        choice->event = event ? g_string_chunk_insert(inputs->inputs.texts, event) : NULL;
        choice->counts_samples = weighing == MMPROF_WEIGH_SAMPLES;
        choice->uses_intervals = weighing == MMPROF_WEIGH_INTERVALS;
        choice->uses_functions = weighing == MMPROF_WEIGH_FUNCTIONS;
        choice->uses_cpu = weighing == MMPROF_WEIGH_CPU;
        choice->uses_waits = weighing == MMPROF_WEIGH_WALL;
    }
    return end_call(inputs);
}

int mmprof_inputs_hide_inlined(struct mmprof_inputs *inputs)
{
    if (check_unread(inputs, begin_call(inputs)))
        inputs->inputs.choice.hides_inlined = true;
    return end_call(inputs);
}

const char *mmprof_inputs_error(const struct mmprof_inputs *inputs)
{
    return inputs->error ? inputs->error->message : NULL;
}

const char *mmprof_inputs_warning(const struct mmprof_inputs *inputs, size_t index)
{
    const GPtrArray *warnings = inputs->inputs.warnings;
    return index < warnings->len ? warnings->pdata[index] : NULL;
}

const struct mmprof_status *mmprof_inputs_status(const struct mmprof_inputs *inputs)
{
    return inputs->has_status ? &inputs->status : NULL;
}

static bool check_summary_options(const struct mmprof_summary_options *options, GError **error)
{
    if ((unsigned)options->sort > MMPROF_SORT_P99)
        return FAIL(error, EINVAL, "there is no sort order %d", (int)options->sort);
    if (options->group_by >> GROUP_KEY_COUNT)
        return FAIL(error, EINVAL, "group_by has a bit that is not of enum mmprof_group");
    if (!(options->min_percent >= 0 && options->min_percent <= 100))
        return FAIL(error, EINVAL, "min_percent is not between 0 and 100");
    return true;
}

int mmprof_summary_create(struct mmprof_inputs *inputs,
                          const struct mmprof_summary_options *options,
                          struct mmprof_summary **summary)
{
    GError **error = begin_call(inputs);
    struct mmprof_summary_options chosen = {0};
    *summary = NULL;
    if (copy_options(&chosen, sizeof chosen, options, error) &&
        check_summary_options(&chosen, error)) {
        struct mmprof_summary *made = g_new(struct mmprof_summary, 1);
        made->owner = inputs;
        if (summary_init(&made->summary, &inputs->inputs, &chosen, error))
            *summary = made;
        else
            mmprof_summary_destroy(made);
    }
    return end_read(inputs);
}

void mmprof_summary_destroy(struct mmprof_summary *summary)
{
    if (!summary)
        return;
    summary_finish(&summary->summary);
    g_free(summary);
}

enum mmprof_costs mmprof_summary_costs(const struct mmprof_summary *summary)
{
    static const enum mmprof_costs costs[] = {[COSTS_OF_INTERVALS] = MMPROF_COSTS_OF_INTERVALS,
                                              [COSTS_OF_SAMPLES] = MMPROF_COSTS_OF_SAMPLES,
                                              [COSTS_OF_CALLS] = MMPROF_COSTS_OF_CALLS,
                                              [COSTS_OF_FUNCTIONS] = MMPROF_COSTS_OF_FUNCTIONS};
    return costs[summary->summary.totals.source];
}

uint64_t mmprof_summary_total(const struct mmprof_summary *summary)
{
    return summary->summary.totals.total;
}

const struct mmprof_item *mmprof_summary_item(const struct mmprof_summary *summary, size_t index)
{
    const GArray *items = summary->summary.items;
    return index < items->len ? &g_array_index(items, struct item, index).figures : NULL;
}

const struct mmprof_series *mmprof_summary_series(const struct mmprof_summary *summary,
                                                  enum mmprof_series_type type, size_t index)
{
    if ((unsigned)type >= SERIES_TYPE_COUNT)
        return NULL;
    const GArray *rows = summary->summary.series.rows[type];
    return index < rows->len ? &g_array_index(rows, struct series, index).figures : NULL;
}

int mmprof_summary_write(const struct mmprof_summary *summary, enum mmprof_summary_format format,
                         FILE *file)
{
    GError **error = begin_call(summary->owner);
    struct writer writer;
    writer_init(&writer, file);
    writer_finish(&writer, summary_write(&summary->summary, format, &writer, error), error);
    return end_call(summary->owner);
}

int mmprof_export(struct mmprof_inputs *inputs, enum mmprof_export_format format,
                  const struct mmprof_export_options *options, FILE *file)
{
    GError **error = begin_call(inputs);
    struct mmprof_export_options chosen = {0};
    exporter *export = export_find(format, error);
    if (export && copy_options(&chosen, sizeof chosen, options, error))
        export_run(export, &inputs->inputs, &chosen, file, error);
    return end_read(inputs);
}

int mmprof_walk(struct mmprof_inputs *inputs, const struct mmprof_walk_options *options,
                mmprof_event_callback *callback, void *context)
{
    GError **error = begin_call(inputs);
    struct mmprof_walk_options chosen = {0};
    int answer = 0;
    if (copy_options(&chosen, sizeof chosen, options, error))
        answer = deliver_events(&inputs->inputs, &chosen, callback, context, error);
    int result = end_read(inputs);
    return answer ? answer : result;
}
