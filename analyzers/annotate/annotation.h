/* The cost of each source line, or of each instruction, of some functions. */
#ifndef ANALYZERS_ANNOTATE_ANNOTATION_H
#define ANALYZERS_ANNOTATE_ANNOTATION_H

#include "analyzers/costs/stack_builder.h"
#include "analyzers/mmprof.h"
#include "analyzers/text/writer.h"

struct annotation_options {
    char *glob;
    size_t top;       /* 0 keeps every function that matches */
    uint64_t context; /* rows without a cost to show around those with one */
    char *objdump;    /* the program that disassembles */
    bool shows_instructions;
    bool trusts_sources; /* whatever their modification times */
};

struct cost_tally {
    uint64_t self;
    uint64_t total;
    uint64_t count;                    /* of the samples in `self`, or of calls */
    uint64_t samples;                  /* in `total` */
    uint64_t totals[COUNT_PART_COUNT]; /* while stacks are added; samples are PART_CONTEXTS */
    uint32_t open_frames; /* while stacks are added: recursion counts once in the total */
};

/* A source line or an instruction. */
struct annotated_row {
    const char *function;
    const char *inlined; /* the function that the row is in, if that was inlined into `function` */
    const char *file;    /* or NULL */
    uint64_t line;       /* or 0 */
    const char *module;  /* of an instruction, or NULL */
    const char *address; /* likewise, in hexadecimal */
    const char *text;    /* or NULL */
    const char *problem; /* why there is no text, or NULL */
    struct cost_tally tally;
    bool starts_section;
    bool follows_gap;
};

struct annotated_function {
    const char *label;
    struct cost_tally tally;
    struct cost_tally with_inlined; /* its `self` has the code that was inlined into the function */
    bool has_lines;
    unsigned first_row;
    unsigned row_count;
};

/* A function's rows come in sections: one for each source file and inlined function, or one for
 * each module. */
struct annotation {
    const struct annotation_options *options;
    struct data_quality data_quality;
    struct stacks stacks;
    struct location_set locations;
    GArray *functions; /* of struct annotated_function, hottest first */
    unsigned omitted_functions;
    GArray *rows; /* of struct annotated_row */
    GStringChunk *texts;
};

/* Fails if no function matches, or if none has the source lines that are asked for. Call
 * annotation_finish() even after a failure. */
bool annotation_init(struct annotation *annotation, struct inputs *inputs,
                     const struct annotation_options *options, GError **error);
void annotation_finish(struct annotation *annotation);

void annotation_write(const struct annotation *annotation, enum mmprof_summary_format format,
                      struct writer *writer);

static inline bool annotation_is_sampled(const struct annotation *annotation)
{
    return annotation->stacks.totals.source == COSTS_OF_SAMPLES;
}

static inline struct annotated_function *annotation_function(const struct annotation *annotation,
                                                             unsigned index)
{
    return &g_array_index(annotation->functions, struct annotated_function, index);
}

#endif
