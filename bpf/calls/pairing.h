/* Turns an image's hits into events that nest, as the hits arrive. */
#ifndef BPF_CALLS_PAIRING_H
#define BPF_CALLS_PAIRING_H

#include "bpf/calls/call_stack.h"

struct pairing;

/* The setup must outlive the pairing. */
struct pairing *pairing_create(const struct pairing_setup *setup, void *context);

/* Takes a hit, and the captures that follow it. `site` is NULL where it has none. `arrival` is the
 * caller's clock, for pairing_expire(). */
void pairing_add(struct pairing *pairing, const struct hit *hit, const struct site *site,
                 const char *captured, uint64_t arrival);

/* A hit above an open call's stack pointer means that the call is gone, or that the thread has
 * switched stacks. So the hit waits until later ones tell which. This makes the hits that arrived
 * before a time stop waiting, and take the call for gone. */
void pairing_expire(struct pairing *pairing, uint64_t arrival);

/* Every hit until `real` has been added. Gives a PAIRED_PROGRESS for each thread inside a call. */
void pairing_report_progress(const struct pairing *pairing, uint64_t real);

/* From now on a thread's clock catches up only at its end, and each hit gives a PAIRED_CLOCK. */
void pairing_report_clocks(struct pairing *pairing);

/* Ends the open calls at the time given, or with their thread's last hit if that is later, and
 * frees the pairing. `runs_on` means that threads without hits may be in calls too. */
void pairing_finish(struct pairing *pairing, uint64_t end, bool runs_on);

#endif
