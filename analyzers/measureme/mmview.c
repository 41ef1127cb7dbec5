/* `mmview`: every event as stored, with times that count from the profile's earliest event. */
#include "analyzers/measureme/outputs.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

struct mmview_listing {
    struct writer *writer;
    const uint64_t *thread_id;
    struct escaped_names labels;
    struct escaped_names kinds;

    /* Of the profile that is being written. */
    struct profile *profile;
    uint64_t origin;
    bool is_time;
};

static uint64_t find_origin(struct profile *profile)
{
    uint64_t origin = UINT64_MAX;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch)) {
        for (const struct event *event = batch.events; event < batch.events + batch.count;
             event++) {
            if (event->type != EVENT_VALUE)
                origin = MIN(origin, event->start);
            if (event->type == EVENT_INTERVAL) /* A faulty one ends before it starts. */
                origin = MIN(origin, event->end);
        }
    }
    return origin;
}

static void add_time(GString *out, const struct mmview_listing *listing, uint64_t time)
{
    if (listing->is_time) {
        text_add_unsigned(out, (time - listing->origin) / 1000);
        text_add(out, " μs");
    } else {
        text_add_unsigned(out, time - listing->origin);
        text_add(out, " ");
        escape_terminal(out, listing->profile->unit.name);
    }
}

static void write_event(struct mmview_listing *listing, const struct event *event)
{
    GString *out = listing->writer->text;
    uint32_t thread_id = profile_thread(listing->profile, event->thread)->id;
    if (listing->thread_id && *listing->thread_id != thread_id)
        return;
    text_add(out, "{\n    kind: ");
    escaped_names_add_to(&listing->kinds, out, event->kind);
    text_add(out, ",\n    label: ");
    escaped_names_add_to(&listing->labels, out, event->label);
    text_add(out, ",\n    additional_data: [");
    struct arguments arguments = profile_arguments(listing->profile, event);
    for (const char *argument; (argument = arguments_next(&arguments));) {
        escape_terminal(out, argument);
        text_add(out, arguments.count ? "," : "");
    }
    text_add(out, "],\n    payload: ");
    if (event->type == EVENT_VALUE)
        text_add_signed(out, event->value);
    else
        add_time(out, listing, event->start);
    if (event->type == EVENT_INTERVAL) {
        text_add(out, " - ");
        add_time(out, listing, event->end);
    }
    text_add(out, ",\n    thread_id: ");
    text_add_unsigned(out, thread_id);
    text_add(out, ",\n}\n");
    writer_advance(listing->writer);
}

static bool write_profile(void *context, struct profile *profile, GError **error)
{
    struct mmview_listing *listing = context;
    if (!measureme_check_source(profile->name, profile->cost_source, error))
        return false;
    listing->profile = profile;
    listing->origin = find_origin(profile);
    listing->is_time = unit_is_time(&profile->unit);
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (!listing->writer->failure && profile_read(profile, &batch))
        for (size_t i = 0; i < batch.count; i++)
            write_event(listing, &batch.events[i]);
    return writer_check(listing->writer, error);
}

bool measureme_write_events(struct inputs *inputs, const uint64_t *thread_id, struct writer *writer,
                            GError **error)
{
    struct mmview_listing listing = {.writer = writer, .thread_id = thread_id};
    escaped_names_init(&listing.labels, &inputs->catalog.labels, escape_terminal);
    escaped_names_init(&listing.kinds, &inputs->catalog.kind_names, escape_terminal);
    bool is_written = inputs_visit(inputs, write_profile, &listing, error);
    escaped_names_finish(&listing.labels);
    escaped_names_finish(&listing.kinds);
    return is_written;
}
