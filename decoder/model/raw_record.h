/* A record as its producer wrote it, for the formats that hold more than the model keeps. */
#ifndef DECODER_MODEL_RAW_RECORD_H
#define DECODER_MODEL_RAW_RECORD_H

#include "decoder/model/data.h"
#include "decoder/model/input_format.h"

struct raw_frame {
    uint64_t address;
    const char *name;   /* or NULL */
    const char *module; /* or NULL */
    bool is_in_kernel;
    bool has_address; /* which may be 0 */
};

/* Its texts are valid UTF-8, and last until the next record. */
struct raw_record {
    const char *type; /* a lowercase word */
    bool has_time, has_cpu, has_task;
    uint64_t time; /* in ns, on the recording's clock */
    uint32_t cpu, pid, tid;
    const char *thread_name; /* at that time, or NULL */

    /* The members below are filled in only after record_pass.wants() has accepted the record. */
    const char *event; /* what was being recorded, or NULL */
    const struct data *data;
    const struct raw_frame *frames; /* innermost first */
    size_t frame_count;
    const char *problem; /* why not all of it is decoded, or NULL */
};

/* What a format's `records` function is asked, and what it finds. */
struct record_pass {
    struct source *source;
    bool is_in_time_order;
    bool (*wants)(struct record_pass *pass, const struct raw_record *record);
    /* Returns false to end the pass. */
    bool (*take)(struct record_pass *pass, const struct raw_record *record);
    struct progress_share *progress;
    bool uses_debuginfod;

    uint64_t start_time; /* of time 0, in ns since the epoch; 0 if unknown */
    uint64_t lost;
    bool is_incomplete;
    GPtrArray *warnings; /* owned strings, without the file's name */
};

#endif
