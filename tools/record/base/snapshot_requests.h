/* How any of mmrec's threads asks the driver for a snapshot. Requests that come before the driver
 * has begun a snapshot share it. */
#ifndef TOOLS_RECORD_BASE_SNAPSHOT_REQUESTS_H
#define TOOLS_RECORD_BASE_SNAPSHOT_REQUESTS_H

#include "decoder/base/error.h"
#include "tools/record/base/request.h"

struct snapshot_requests;

struct snapshot_requests *snapshot_requests_create(const struct record_request *request,
                                                   GError **error);
/* Says how many triggers the limits have passed over. It accepts NULL. */
void snapshot_requests_destroy(struct snapshot_requests *requests);

/* Asks for a snapshot within `delay` nanoseconds, and returns its number. For a trigger, 0 means
 * that the limit on the rate or the number of snapshots has refused. */
unsigned snapshot_requests_add(struct snapshot_requests *requests, bool is_trigger, uint64_t delay);
/* Counts triggers that a process has passed over by the same limits. */
void snapshot_requests_add_refused(struct snapshot_requests *requests, uint64_t count);
/* 0 until that snapshot is over; then its number, or a negative errno. */
int snapshot_requests_result(struct snapshot_requests *requests, unsigned number);

/* For the driver */

/* Readable when there is a new request. */
int snapshot_requests_descriptor(const struct snapshot_requests *requests);
/* When the next snapshot is due, in CLOCK_MONOTONIC, or UINT64_MAX. */
uint64_t snapshot_requests_due(struct snapshot_requests *requests);
/* Returns the number of the snapshot to write now. */
unsigned snapshot_requests_begin(struct snapshot_requests *requests);
/* `failure` is an errno, or 0. */
void snapshot_requests_end(struct snapshot_requests *requests, int failure);

#endif
