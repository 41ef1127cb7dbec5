/* Keeps the hits of each image in a nameless file until the run is over. Only then is it known
 * which functions were dropped, and which calls never returned. */
#ifndef BPF_HIT_SPOOL_H
#define BPF_HIT_SPOOL_H

#include "bpf/loader.h"

struct spool;

/* Starts a thread that empties the ring of hits into a file in folder. */
struct spool *spool_start(const struct kernel *kernel, const char *folder, uint64_t max_size,
                          GError **error);
/* Takes what is left in the ring. The functions below may be used only after this. */
void spool_stop(struct spool *spool);
void spool_destroy(struct spool *spool);

struct spool_totals {
    uint64_t events; /* that were kept */
    uint64_t lost;   /* every event from the first that found no room */
    int failure;     /* the errno of that loss, which is EFBIG at max_size; or 0 */
};
struct spool_totals spool_totals(const struct spool *spool, uint32_t image);

/* Calls visitor for each hit of an image, in the order of each thread. False if reading fails. */
typedef void hit_visitor(void *context, const struct hit *hit, const char *captured);
bool spool_visit(const struct spool *spool, uint32_t image, hit_visitor *visitor, void *context);

#endif
