/* Gives the frames of a file's samples. It follows the records in time order, so that addresses
 * mean what they meant then. */
#ifndef DECODER_PERF_CHAIN_H
#define DECODER_PERF_CHAIN_H

#include "decoder/perf/record.h"
#include "decoder/symbols/resolver.h"

struct perf_link {
    uint64_t address; /* as looked up: one less than a return address */
    uint32_t frame;   /* for perf_chain_frame(); equal frames have equal numbers */
};

struct perf_chain {
    const struct perf_file *file;
    struct resolver *resolver;
    unsigned build_ids_told;

    /* Of the latest sample, innermost first. */
    struct perf_link *links;
    size_t count;
    /* If so, its user frames come in a later CALLCHAIN_DEFERRED with this cookie. */
    bool is_deferred;
    uint64_t cookie;
    bool has_only_address; /* the one link is the sample's own address, in user code */
};

/* The file must outlive it. */
void perf_chain_init(struct perf_chain *chain, const struct perf_file *file);
void perf_chain_finish(struct perf_chain *chain);

/* For every record without a problem. Only mappings, forks, execs and kernel symbols matter. */
void perf_chain_follow(struct perf_chain *chain, const struct perf_record *record);
/* Sets the links from a SAMPLE, which has at least one, or from a CALLCHAIN_DEFERRED. */
void perf_chain_resolve(struct perf_chain *chain, const struct perf_record *record);
struct frame perf_chain_frame(const struct perf_chain *chain, uint32_t number);

#endif
