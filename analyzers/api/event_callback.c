/* Hands the walk's events to a library user's callback, in their public form. */
#include "analyzers/api/event_callback.h"

#include "analyzers/costs/walk.h"

struct feed {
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
    const struct feed *feed = context;
    return !feed->answer || FAIL(error, ECANCELED, "the callback ended the walk");
}

static void list_stack(struct feed *feed, const struct event *event)
{
    const struct profile *profile = feed->profile;
    g_array_set_size(feed->stack, 0);
    g_array_set_size(feed->frames, 0);
    g_array_set_size(feed->frame_list, 0);
    for (uint32_t stack = profile_stack(profile, event); stack != NO_STACK;) {
        const struct stack_entry *entry = profile_stack_entry(profile, stack);
        const char *label = names_text(&profile->catalog->labels, entry->label);
        g_array_append_val(feed->stack, label);
        const struct mmprof_frame frame = {label, entry->location->module, entry->frame->file,
                                           entry->frame->line, stack_entry_is_inlined(entry)};
        g_array_append_val(feed->frames, frame);
        stack = entry->caller;
    }
    for (unsigned i = 0; i < feed->frames->len; i++) {
        const struct mmprof_frame *frame = &g_array_index(feed->frames, struct mmprof_frame, i);
        g_array_append_val(feed->frame_list, frame);
    }
}

/* Fills in what every type of event has. */
static void deliver(struct feed *feed, const struct event *event, struct mmprof_event *public)
{
    struct profile *profile = feed->profile;
    if (feed->answer)
        return;
    g_array_set_size(feed->arguments, 0);
    struct arguments arguments =
        feed->options->arguments ? profile_arguments(profile, event) : (struct arguments){0};
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_array_append_val(feed->arguments, argument);
    if (feed->options->stacks)
        list_stack(feed, event);

    public->stack = (void *)feed->stack->data;
    public->frames = (void *)feed->frame_list->data;
    public->untimed = event->is_untimed;
    public->wait = event->is_wait;
    public->label = names_text(&profile->catalog->labels, event->label);
    public->kind = catalog_kind(profile->catalog, event->kind)->name;
    public->arguments = (void *)feed->arguments->data;
    public->program = profile->process.program;
    public->process_id = profile->process.id;
    public->thread_id = profile_thread(profile, event->thread)->id;
    public->start = event->start;
    if (!profile->error)
        feed->answer = feed->callback(public, feed->context);
}

static void deliver_interval(void *context, const struct frame *frame)
{
    struct feed *feed = context;
    const struct names *labels = &feed->profile->catalog->labels;
    struct mmprof_event public = {
        .type = MMPROF_EVENT_INTERVAL,
        .end = frame->event.end,
        .self = feed->profile->cost_source == COSTS_OF_INTERVALS ? frame->self : 0,
        .parent = frame->depth > 1 ? names_text(labels, frame_parent(frame)->event.label) : NULL,
        .depth = frame->depth - 1,
        .unfinished = frame->event.is_unfinished,
    };
    deliver(feed, &frame->event, &public);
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

static bool feed_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.prepare = check_answer,
                                           .leave = deliver_interval,
                                           .point = deliver_point,
                                           .sample = deliver_sample,
                                           .wait = deliver_wait};
    struct feed *feed = context;
    struct walk_totals totals = {0};
    feed->profile = profile;
    return walk_profile(profile, &visitor, feed, &totals, error) && check_answer(feed, error);
}

int event_callback_run(struct inputs *inputs, const struct mmprof_walk_options *options,
                       mmprof_event_callback *callback, void *context, GError **error)
{
    g_autoptr(GArray) arguments = g_array_new(true, false, sizeof(const char *));
    g_autoptr(GArray) stack = g_array_new(true, false, sizeof(const char *));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct mmprof_frame));
    g_autoptr(GArray) frame_list = g_array_new(true, false, sizeof(const struct mmprof_frame *));
    struct feed feed = {callback,
                        context,
                        options,
                        .arguments = arguments,
                        .stack = stack,
                        .frames = frames,
                        .frame_list = frame_list};
    inputs_visit(inputs, feed_profile, &feed, error);
    return feed.answer;
}
