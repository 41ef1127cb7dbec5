/* Hands the walk's events to a library user's callback, in their public form. */
#ifndef ANALYZERS_API_EVENT_CALLBACK_H
#define ANALYZERS_API_EVENT_CALLBACK_H

#include "analyzers/mmprof.h"
#include "decoder/input/inputs.h"

/* Returns what callback ended the walk with, or 0. Sets *error for that too. */
int event_callback_run(struct inputs *inputs, const struct mmprof_walk_options *options,
                       mmprof_event_callback *callback, void *context, GError **error);

#endif
