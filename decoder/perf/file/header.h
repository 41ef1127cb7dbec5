/* What a perf.data file says about itself: its events, and where and how they were recorded. */
#ifndef DECODER_PERF_FILE_HEADER_H
#define DECODER_PERF_FILE_HEADER_H

#include "decoder/base/byte_cursor.h"
#include "decoder/model/source.h"
#include "decoder/perf/file/abi.h"

/* One of the things that were recorded, such as cpu-clock or sched:sched_switch. */
struct perf_event {
    unsigned number; /* in file.events */
    /* Valid UTF-8. Made up from the class and config if the file has none. */
    const char *name;
    const char *generic_name; /* "cycles", for an event that the kernel defines; or NULL */
    const char *modes;        /* ":u" or ":k" if it counts only user or kernel code, or "" */
    bool is_inherited;
    uint32_t class;  /* enum perf_event_class, or the number of a PMU */
    uint64_t config; /* of a tracepoint: the id of its format */
    uint64_t period; /* for samples that do not carry theirs */
    uint64_t sample_fields;
    uint64_t read_fields;
    uint64_t branch_options;
    uint64_t user_registers; /* a bit for each that samples hold */
    bool has_sample_id_all;  /* its other records end with a process and a time */
    int32_t clock;           /* enum perf_clock, or another clockid_t */
};

struct perf_build_id {
    const char *path;
    uint8_t size;
    uint8_t bytes[PERF_BUILD_ID_LIMIT];
};

/* In pipe mode this struct is filled from the records before the first sample, and grows if a pass
 * over the records meets more. */
struct perf_file {
    struct source *source;
    bool is_big_endian;
    bool is_pipe;
    uint64_t data_start, data_end;
    const char *why_incomplete; /* or NULL. Known for sure only after a pass over the records. */
    GPtrArray *events;          /* of struct perf_event */
    GArray *build_ids;
    GBytes *tracing_data; /* or NULL */
    /* Valid UTF-8, or NULL. */
    const char *hostname, *os_release, *perf_version, *architecture, *cpu_description, *command;
    /* What the events' clock and the wall clock read at one moment. Both are 0 if unknown. */
    uint64_t reference_time, reference_date;

    bool is_part_of_folder;
    uint64_t described_until; /* the offset up to which records have been learnt from */
    GHashTable *events_by_id;
    GStringChunk *texts;
};

bool perf_file_recognise(const uint8_t *head, size_t size);

/* The source must outlive the file. */
struct perf_file *perf_file_open(struct source *source, GError **error);
void perf_file_close(struct perf_file *file);

static inline struct perf_event *perf_file_event(const struct perf_file *file, unsigned number)
{
    return g_ptr_array_index(file->events, number);
}

/* perf adds a dummy event to carry the mappings and names. It has no samples. */
static inline bool perf_event_is_dummy(const struct perf_event *event)
{
    return event->class == CLASS_SOFTWARE && event->config == SOFTWARE_DUMMY;
}

/* The event that a record's id stands for, or NULL. */
static inline struct perf_event *perf_file_find_event(const struct perf_file *file, uint64_t id)
{
    return g_hash_table_lookup(file->events_by_id, &id);
}

/* Keeps the first reason. */
void perf_file_report_damage(struct perf_file *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
