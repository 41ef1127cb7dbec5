/* Writes each image's probed events to a profile as they come, so that they survive mmrec. */
#ifndef TOOLS_RECORD_PROBES_PROFILES_H
#define TOOLS_RECORD_PROBES_PROFILES_H

#include "bpf/collector.h"
#include "tools/record/base/engine.h"

struct probed_profiles;

/* The arguments must outlive the result. */
struct probed_profiles *profiles_create(struct collector *collector, const struct session *session);
void profiles_destroy(struct probed_profiles *profiles);

/* For struct collector_observer. An image with no events gets no profile. */
void profiles_take_event(void *context, struct process_image *image,
                         const struct paired_event *event);
void profiles_end_hit(void *context, struct process_image *image);
void profiles_end_image(void *context, struct process_image *image);
bool profiles_merge_scopes(const struct probed_profiles *profiles);

/* For an engine's `snapshot` and `close_period`. Accepts NULL. */
bool profiles_save(struct probed_profiles *profiles, const char *folder, bool is_period,
                   GError **error);

/* After collector_stop(): writes an empty profile, if no other shows a gap in the recording. */
void profiles_stop(struct probed_profiles *profiles);
/* After the command's end: a process that has written a profile of its own gets its calls in that
 * file. False if any profile could not be written. */
bool profiles_finish(struct probed_profiles *profiles, GError **error);

#endif
