/* Finds the arguments of an event id. */
#ifndef DECODER_MM_EVENT_ARGUMENTS_H
#define DECODER_MM_EVENT_ARGUMENTS_H

#include "decoder/mm/strings.h"

struct mm_arguments;

/* Reads the index. `strings` must outlive the result. */
struct mm_arguments *mm_arguments_create(struct mm_strings *strings);
/* Accepts NULL. */
void mm_arguments_destroy(struct mm_arguments *arguments);

/* Has the processor fetch a batch's arguments together, rather than wait for each. */
void mm_arguments_prefetch(const struct mm_arguments *arguments, const struct batch *batch);

/* As profile_arguments(). */
struct arguments mm_arguments_find(struct mm_arguments *arguments, uint64_t id);

#endif
