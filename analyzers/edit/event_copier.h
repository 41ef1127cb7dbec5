/* Copies events of the model into a builder, one profile after the other. Only the text that the
 * copies use is stored. A thread keeps its id, unless an earlier profile had that. */
#ifndef ANALYZERS_EDIT_EVENT_COPIER_H
#define ANALYZERS_EDIT_EVENT_COPIER_H

#include "analyzers/edit/stack_copier.h"

struct event_copier;

/* The profiles must share a catalog. `frame_filter` is as for stack_copier_create(). */
struct event_copier *event_copier_create(struct builder *builder, bool keeps_arguments,
                                         struct label_filter *frame_filter);
/* Accepts NULL. */
void event_copier_destroy(struct event_copier *copier);

void event_copier_begin_profile(struct event_copier *copier, struct profile *profile);
void event_copier_add(struct event_copier *copier, const struct event *event);
/* Call after the last event. */
void event_copier_add_thread_totals(struct event_copier *copier);
/* Names the threads that got an event. With a `title`, each name says which process had it. */
void event_copier_end_profile(struct event_copier *copier, const char *title);

/* These two come before event_copier_end_profile(), and add `offset` to the times. */
void event_copier_add_sums(struct event_copier *copier, uint64_t offset);
void event_copier_add_detail_starts(struct event_copier *copier, uint64_t offset);
/* After the last profile. */
void event_copier_describe_sums(const struct event_copier *copier, bool are_whole);

#endif
