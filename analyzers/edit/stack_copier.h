/* Copies the stacks of one profile into a builder, with their modules, addresses, inlined frames
 * and lines. Each location is stored once. To put a sample under two scopes:
 *
 *     struct stack_copier *copier = stack_copier_create(builder, profile, NULL);
 *     builder_location frame = builder_intern_frame(builder, "frame", CODE_OF_SCOPE);
 *     builder_location draw = builder_intern_frame(builder, "draw", CODE_OF_SCOPE);
 *     builder_stack scopes = builder_push(builder, builder_push(builder, 0, frame), draw);
 *     stack_copier_add_sample(copier, scopes, event, thread_id);
 */
#ifndef ANALYZERS_EDIT_STACK_COPIER_H
#define ANALYZERS_EDIT_STACK_COPIER_H

#include "analyzers/costs/label_filter.h"
#include "decoder/model/model.h"
#include "recorder/offline/builder.h"

struct stack_copier;

/* The arguments must outlive the copier. With a `filter`, the copies have only the frames that it
 * admits, and those that mark a wait or a cut stack. */
struct stack_copier *stack_copier_create(struct builder *builder, const struct profile *profile,
                                         struct label_filter *filter);
/* Accepts NULL. */
void stack_copier_destroy(struct stack_copier *copier);

/* The profile's `stack` below `caller`, which may be 0. It takes constant time if the stack was
 * last copied below the same caller, and otherwise a look-up for each location. */
builder_stack stack_copier_copy(struct stack_copier *copier, builder_stack caller, uint32_t stack);

/* The innermost location of a stack. */
builder_location stack_copier_copy_innermost(struct stack_copier *copier, uint32_t stack);

/* Adds a sample or a wait of the profile (EVENT_SAMPLE, or event.is_wait) with its time, cost and
 * count, on the builder's `thread`, and with its stack below `caller`. */
void stack_copier_add_sample(struct stack_copier *copier, builder_stack caller,
                             const struct event *event, uint32_t thread);

/* Adds a sample or a figure of exact counts. Those of one context are gathered, so call
 * stack_copier_flush() after the last. */
void stack_copier_add_count(struct stack_copier *copier, const struct event *event,
                            uint32_t thread);
void stack_copier_flush(struct stack_copier *copier);

#endif
