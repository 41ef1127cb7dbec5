/* Gives the frames of a file's samples. It follows the records in time order, so that addresses
 * mean what they meant then. */
#ifndef DECODER_PERF_CALL_CHAIN_H
#define DECODER_PERF_CALL_CHAIN_H

#include "decoder/perf/file/perf_record.h"
#include "decoder/symbols/resolver.h"

enum {
    PERF_USUAL_FRAME_LIMIT = 127 /* kernel.perf_event_max_stack, which the file does not tell */
};

struct perf_link {
    uint64_t address;                /* as looked up: one less than a return address */
    const struct location *location; /* lasts as long as the chain */
};

struct perf_call_chain {
    const struct perf_file *file;
    struct resolver *resolver;
    unsigned build_ids_told;
    bool has_raised_frame_limit; /* some call chain so far was longer than the usual limit */

    /* Of the latest sample, innermost first. */
    struct perf_link *links;
    size_t count;
    /* With `is_deferred`, the user frames come in a later CALLCHAIN_DEFERRED with this cookie. */
    bool is_deferred;
    uint64_t cookie;
    bool has_only_address;  /* the one link is the sample's own address, in user code */
    bool is_cut;            /* the last link has callers that are not known */
    bool is_at_frame_limit; /* the kernel's frame limit cut it */
};

/* The file must outlive the chain. */
void perf_call_chain_init(struct perf_call_chain *chain, const struct perf_file *file,
                          bool uses_debuginfod);
void perf_call_chain_finish(struct perf_call_chain *chain);

/* For every record without a problem. Only mappings, forks, execs and kernel symbols matter. */
void perf_call_chain_follow(struct perf_call_chain *chain, const struct perf_record *record);
/* Sets the links from a SAMPLE, which has at least one, or from a CALLCHAIN_DEFERRED. */
void perf_call_chain_resolve(struct perf_call_chain *chain, const struct perf_record *record);

/* The function that holds a link's code, whatever was inlined there. */
static inline const char *perf_link_function(const struct perf_link *link)
{
    return link->location->frames[link->location->frame_count - 1].function;
}

#endif
