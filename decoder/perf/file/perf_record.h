/* One record of a perf.data file, taken apart. Its pointers lead into the raw record, and its text
 * may hold any bytes. */
#ifndef DECODER_PERF_FILE_PERF_RECORD_H
#define DECODER_PERF_FILE_PERF_RECORD_H

#include "decoder/perf/file/record_stream.h"

/* The pid and tid of the kernel's own mappings, and of a task that has all but gone. */
#define PERF_NO_TASK UINT32_MAX

/* A member is 0 or empty unless event->sample_fields has it. */
struct perf_sample {
    uint64_t ip;
    uint64_t address;
    uint64_t period; /* the event's own if the sample has none */
    /* Counters that were read with it, in rows of `counter_width` words. A row starts with the
     * value, and has the id at `counter_id_column` unless that is 0. */
    struct words counters;
    unsigned counter_width, counter_id_column;
    struct words callchain; /* innermost first, among CONTEXT_ marks */
    const uint8_t *raw;     /* a tracepoint's payload, with its common fields */
    size_t raw_size;
    struct words branches;  /* rows of from, to and flags, the latest first */
    uint64_t register_abi;  /* 0 none, 1 32-bit, 2 64-bit */
    struct words registers; /* one for each bit of event->user_registers */
    const uint8_t *stack;   /* a copy of the user stack, from its pointer up */
    size_t stack_size;
    uint64_t weight;
    uint64_t data_source;
};

struct perf_mapping {
    uint64_t start, size, file_offset;
    const char *path;
    bool is_executable;
    const uint8_t *build_id;
    size_t build_id_size;  /* 0 if the record has none */
    uint32_t major, minor; /* with the next two: the file, in an MMAP2 without a build id */
    uint64_t inode, generation;
};

struct perf_record {
    uint64_t offset; /* as in the raw record */
    uint32_t type;
    uint16_t misc;
    uint16_t body_size;
    const struct perf_event *event; /* NULL for perf's own records, and perhaps after a problem */
    /* Why it could not be taken apart, or NULL. With a problem, nothing below is to be trusted. */
    const char *problem;

    bool has_time, has_task, has_cpu;
    uint64_t time; /* in ns, on the event's clock */
    uint32_t pid, tid, cpu;

    union {
        struct perf_sample sample;
        struct perf_mapping mapping; /* MMAP, MMAP2 */
        const char *name;            /* COMM */
        struct {
            uint32_t pid, tid;
        } other;       /* FORK, EXIT: the parent. SWITCH_CPU_WIDE: the task on the other side. */
        uint64_t lost; /* LOST, LOST_SAMPLES */
        struct {
            uint64_t start;
            uint32_t size;
            bool is_removed;
            const char *name;
        } symbol; /* KSYMBOL */
        struct {
            uint64_t cookie;
            struct words callchain;
        } deferred; /* CALLCHAIN_DEFERRED */
    };
};

static inline bool perf_record_is_exec(const struct perf_record *record)
{
    return record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC;
}

/* Whether the record is the fork of a process, not of a thread, and happened while perf was
 * recording. */
static inline bool perf_record_is_birth(const struct perf_record *record)
{
    return record->type == RECORD_FORK && record->pid != record->other.pid &&
           !(record->misc & MISC_FORK_MADE_UP);
}

void perf_record_decode(struct perf_record *record, const struct perf_file *file,
                        const struct perf_raw_record *raw);
/* Decodes only the record's time, or 0 if it has none. */
uint64_t perf_record_time(const struct perf_file *file, const struct perf_raw_record *raw);

/* "MMAP2", as perf names it, or NULL for an unknown type. */
const char *perf_record_type_name(uint32_t type);

#endif
