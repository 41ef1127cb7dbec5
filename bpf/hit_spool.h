/* Keeps the hits of each image in a nameless file until the run is over. Only then is it known
 * which functions were dropped, and which calls never returned. */
#ifndef BPF_HIT_SPOOL_H
#define BPF_HIT_SPOOL_H

#include "bpf/kernel_side.h"

struct hit_spool;

/* Starts a thread that empties the ring of hits into a file in folder. */
struct hit_spool *hit_spool_start(const struct kernel_side *kernel, const char *folder,
                                  uint64_t max_size, GError **error);
/* Takes what is left in the ring. The functions below may be used only after this. */
void hit_spool_stop(struct hit_spool *spool);
void hit_spool_destroy(struct hit_spool *spool);

struct hit_spool_totals {
    uint64_t events; /* that were kept */
    uint64_t lost;   /* every event from the first that found no room */
    int failure;     /* the errno of that loss, which is EFBIG at max_size; or 0 */
};
struct hit_spool_totals hit_spool_totals(const struct hit_spool *spool, uint32_t image);

/* Calls visitor for each hit of an image, in the order of each thread. False if reading fails. */
typedef void hit_visitor(void *context, const struct hit *hit, const char *captured);
bool hit_spool_visit(const struct hit_spool *spool, uint32_t image, hit_visitor *visitor,
                     void *context);

#endif
