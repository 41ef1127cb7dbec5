/* An input that holds several processes. It is parsed once, and each member opens as a profile. */
#ifndef DECODER_MODEL_BUNDLE_H
#define DECODER_MODEL_BUNDLE_H

#include "decoder/base/error.h"

/* What says where the cost went, in an input that offers a choice. All zero is the default. */
struct cost_choice {
    const char *event;    /* the one that supplies samples */
    bool counts_samples;  /* each weighs 1, not its period */
    bool uses_intervals;  /* in place of samples */
    bool hides_inlined;   /* an inlined function's cost is its caller's */
    bool uses_cpu;        /* samples, in place of intervals */
    bool uses_waits;      /* samples and waits, in place of intervals */
    bool uses_debuginfod; /* to name the code of a perf.data */
};

/* The start of what a format's `load` returns. It holds no number of any catalog's. */
struct bundle {
    unsigned member_count; /* at least 1 */
    unsigned extra_count;  /* of further members, which are only for timelines */
    void (*destroy)(struct bundle *bundle);
};

#endif
