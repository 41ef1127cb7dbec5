/* What a trace calls its tracks and the arguments of events. */
#include <inttypes.h>

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "analyzers/timeline/trace.h"

static void finish_track(void *element)
{
    struct track *track = element;
    g_array_unref(track->threads);
    g_free(track->name);
}

/* After its thread with the lowest id. */
static char *name_track(const struct trace *trace, const struct track *track)
{
    const struct thread *thread = profile_thread(trace->profile, track_first_thread(track));
    GString *name = g_string_new(thread->name);
    if (!thread->name)
        g_string_printf(name, "thread %" PRIu32, thread->id);
    if (track->threads->len > 1)
        g_string_append_printf(name, " and %u more", track->threads->len - 1);
    if (trace_is_beside_samples(trace))
        g_string_append(name, " (scopes)");
    return g_string_free(name, false);
}

GArray *trace_list_tracks(const struct trace *trace)
{
    GArray *tracks = g_array_new(false, false, sizeof(struct track));
    g_array_set_clear_func(tracks, finish_track);
    g_autoptr(GArray) threads = profile_list_threads(trace->profile);
    unsigned *places = g_new0(unsigned, (size_t)trace->profile->threads->len + 1); /* from 1 */
    for (unsigned i = 0; i < threads->len; i++) {
        const uint32_t thread = g_array_index(threads, uint32_t, i);
        const uint32_t number = trace_track_of(trace, thread);
        if (trace_home_of(trace, thread) != thread)
            continue;
        if (!places[number]) {
            const struct track track = {number, g_array_new(false, false, sizeof thread), NULL};
            places[number] = g_array_append_val(tracks, track)->len;
        }
        g_array_append_val(g_array_index(tracks, struct track, places[number] - 1).threads, thread);
    }
    g_free(places);
    for (unsigned i = 0; i < tracks->len; i++) {
        struct track *track = &g_array_index(tracks, struct track, i);
        track->name = name_track(trace, track);
    }
    return tracks;
}

const struct argument_field *trace_find_field(const struct kind *kind, size_t index)
{
    for (const struct argument_field *field = kind->fields; field && field->key; field++)
        if (index-- == 0)
            return field;
    return NULL;
}

void trace_add_argument(GString *out, const struct kind *kind, size_t index, const char *argument)
{
    const struct argument_field *field = trace_find_field(kind, index);
    if (field) {
        escape_json(out, field->key);
        text_add(out, ":");
    } else {
        text_add(out, "\"arg");
        text_add_unsigned(out, index);
        text_add(out, "\":");
    }
    gint64 number;
    if (field && field->format != FIELD_TEXT &&
        g_ascii_string_to_signed(argument, 10, INT64_MIN, INT64_MAX, &number, NULL))
        text_add_signed(out, number);
    else
        escape_json(out, argument);
}
