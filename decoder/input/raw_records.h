/* An input's records as its producer wrote them, for the formats that hold more than the model
 * keeps. A pass is over a whole file, however many processes are in it. */
#ifndef DECODER_INPUT_RAW_RECORDS_H
#define DECODER_INPUT_RAW_RECORDS_H

#include "decoder/input/inputs.h"
#include "decoder/model/data.h"

enum record_order {
    ORDER_USUAL, /* by time where the format has records, otherwise as stored */
    ORDER_OF_TIME,
    ORDER_OF_FILE,
};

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

    /* These are filled in only once it is wanted. */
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
    GPtrArray *warnings; /* which it owns; without the file's name */
};

struct record_visitor {
    enum record_order order;
    void *context;
    void (*begin)(void *context, const char *name, const struct record_pass *pass);
    /* Returns false to end the pass, after which `end` says why. */
    bool (*take)(void *context, const struct raw_record *record);
    bool (*end)(void *context, const char *name, const struct record_pass *pass, GError **error);
    profile_visitor *visit_profile; /* for the inputs whose format has no records */
};

/* Like inputs_visit(). Where threads were selected, records of no thread are left out. */
bool inputs_visit_records(struct inputs *inputs, const struct record_visitor *visitor,
                          GError **error);

#endif
