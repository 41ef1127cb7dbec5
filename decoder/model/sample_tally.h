/* Counts the samples that a pass reads, to tell how far their figures can be trusted. */
#ifndef DECODER_MODEL_SAMPLE_TALLY_H
#define DECODER_MODEL_SAMPLE_TALLY_H

#include <stdint.h>

struct batch;
struct profile;

/* The sums stop at their limits. */
struct sample_tally {
    uint64_t count;
    uint64_t cut;         /* samples whose outer frames are unknown */
    uint64_t cost;        /* of the samples, and of the costs that were measured beside them */
    uint64_t waited;      /* the part of `cost` that is waits */
    uint64_t not_sampled; /* the part that ends in MM_FRAME_NOT_SAMPLED */
    uint64_t heaviest;    /* the greatest weight of one sample */
    /* The sum of the squares of the samples' weights. A label with the share p of the samples has a
     * cost whose variance is about p (1 - p) times this. */
    double squares;
};

void sample_tally_add_batch(struct profile *profile, const struct batch *batch);
void sample_tally_merge(struct sample_tally *tally, const struct sample_tally *more);

#endif
