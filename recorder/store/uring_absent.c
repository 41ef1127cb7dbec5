/* Stands in for uring.c in builds without liburing, where the flusher uses plain writes. */
#include "recorder/store/uring.h"

struct mmrec_uring *mmrec_uring_create(struct mmrec_pool *pool)
{
    (void)pool;
    return NULL;
}

void mmrec_uring_destroy(struct mmrec_uring *uring)
{
    (void)uring;
}

bool mmrec_uring_poll(struct mmrec_uring *uring)
{
    (void)uring;
    return false;
}

void mmrec_uring_drain(struct mmrec_uring *uring)
{
    (void)uring;
}
