/* Stores an image's paired events in its profile. Each is an event of its own until the size budget
 * or the format's times run out, and is added up by stack from then on. A flight recorder adds up
 * from the start, beside its ring. */
#ifndef TOOLS_RECORD_PROBES_CALL_WRITER_H
#define TOOLS_RECORD_PROBES_CALL_WRITER_H

#include "bpf/calls/call_stack.h"
#include "recorder/offline/builder.h"
#include "tools/record/base/spill.h"

struct call_writer;

struct call_writer_options {
    uint64_t origin;    /* the time that becomes 0 */
    uint64_t ring_size; /* or 0 for no flight recorder */
    bool is_periodic;
    bool are_learned; /* the probes, so that calls may be estimates */
    struct spill_file *spill;
};

/* The builder must be new, have a budget, and outlive the writer. If there is no room for the ring,
 * `failure` gets a negative errno, and the writer does without. */
struct call_writer *call_writer_create(struct builder *builder,
                                       const struct call_writer_options *options, int *failure);
/* Accepts NULL. Every thread must have had its PAIRED_THREAD_END. */
void call_writer_destroy(struct call_writer *writer);

void call_writer_take(struct call_writer *writer, const struct paired_event *paired);

/* Whether events are being added up. Once true, it stays so. */
bool call_writer_is_summing(struct call_writer *writer);
/* How much of its ring a flight recorder has ever filled, in bytes. */
uint64_t call_writer_ring_position(const struct call_writer *writer);

/* Writes a flight recorder's snapshot, or the period that ends at `now`, into a folder. Returns 0
 * or a negative errno. */
int call_writer_save(struct call_writer *writer, const char *folder, bool is_period, uint64_t now);

#endif
