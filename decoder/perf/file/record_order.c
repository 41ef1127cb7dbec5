/* perf empties each CPU's buffer in turn, and marks
 * the end of each such round. No record is older than the newest of two rounds before, so sorting
 * needs only two rounds in memory:
 *
 *   round 1: 1 4 2 3 | round 2: 5 7 4 6 | round 3: 8 9 7 |
 *                      gives out 1 2 3 4 4   gives out 5 6 7 7
 */
#include "decoder/perf/file/record_order.h"

/* A round that outgrows a few times the file's size, kept within these bounds, is taken to end. */
enum {
    ROUND_GROWTH_LIMIT = 4,
    SMALLEST_ROUND_LIMIT = 120 * 1024 * 1024,
    LARGEST_ROUND_LIMIT = 1000 * 1024 * 1024,
};

enum {
    RECORDS_PER_PROGRESS = 256
};

struct queued_record {
    uint64_t time;
    uint64_t offset;
    uint32_t place; /* of its body, in the bodies of its round */
    uint16_t misc;
    uint16_t body_size;
    uint8_t type; /* only the kernel's records have times */
    uint8_t round;
};

struct perf_record_order {
    struct perf_record_stream stream;
    enum perf_order order;
    struct perf_record record;
    struct progress_share *progress;
    uint64_t count;

    GByteArray *bodies[2]; /* of this round and the one before */
    uint8_t round;         /* an index into `bodies` */
    bool is_round_new;
    uint64_t round_limit;
    GArray *queue;
    unsigned given, ready; /* how many at the front of the queue */
    uint64_t newest, newest_of_last_round;
    bool is_draining;

    uint64_t lost_in_buffers, lost_by_final_count, lost_in_hardware;
};

struct perf_record_order *perf_record_order_open(struct perf_file *file, enum perf_order order,
                                                 struct progress_share *progress)
{
    struct perf_record_order *records = g_new0(struct perf_record_order, 1);
    perf_record_stream_init(&records->stream, file);
    records->order = order;
    records->progress = progress;
    records->round_limit =
        CLAMP(file->data_end * ROUND_GROWTH_LIMIT, SMALLEST_ROUND_LIMIT, LARGEST_ROUND_LIMIT);
    for (size_t i = 0; i < G_N_ELEMENTS(records->bodies); i++)
        records->bodies[i] = g_byte_array_sized_new(1);
    records->queue = g_array_new(false, false, sizeof(struct queued_record));
    return records;
}

bool perf_record_order_close(struct perf_record_order *records, GError **error)
{
    const bool was_read = perf_record_stream_finish(&records->stream, error);
    for (size_t i = 0; i < G_N_ELEMENTS(records->bodies); i++)
        g_byte_array_unref(records->bodies[i]);
    g_array_unref(records->queue);
    g_free(records);
    return was_read;
}

static int compare_times(const void *left, const void *right)
{
    const uint64_t left_time = ((const struct queued_record *)left)->time;
    const uint64_t right_time = ((const struct queued_record *)right)->time;
    return (left_time > right_time) - (left_time < right_time);
}

static void release_until(struct perf_record_order *records, uint64_t time)
{
    GArray *queue = records->queue;
    if (records->given)
        g_array_remove_range(queue, 0, records->given);
    g_array_sort(queue, compare_times); /* which is stable */
    records->given = records->ready = 0;
    while (records->ready < queue->len &&
           g_array_index(queue, struct queued_record, records->ready).time <= time)
        records->ready++;
}

static void end_round(struct perf_record_order *records)
{
    release_until(records, records->newest_of_last_round);
    records->newest_of_last_round = records->newest;
    records->round ^= 1;
    records->is_round_new = true;
}

static void enqueue(struct perf_record_order *records, const struct perf_raw_record *raw,
                    uint64_t time)
{
    GByteArray *bodies = records->bodies[records->round];
    /* The records of two rounds ago have all been given out by now. */
    if (records->is_round_new)
        g_byte_array_set_size(bodies, 0);
    records->is_round_new = false;
    const struct queued_record queued = {time,          raw->offset,    bodies->len,
                                         raw->misc,     raw->body_size, (uint8_t)raw->type,
                                         records->round};
    g_byte_array_append(bodies, raw->body, raw->body_size);
    g_array_append_val(records->queue, queued);
    records->newest = MAX(records->newest, time);
    if (bodies->len > records->round_limit)
        end_round(records);
}

static bool next_by_time(struct perf_record_order *records, struct perf_raw_record *raw)
{
    while (records->given == records->ready) {
        if (records->is_draining)
            return false;
        if (!perf_record_stream_next(&records->stream, raw)) {
            records->is_draining = true;
            release_until(records, UINT64_MAX);
            continue;
        }
        const uint64_t time = perf_record_time(records->stream.file, raw);
        if (time) {
            enqueue(records, raw, time);
            continue;
        }
        if (raw->type == RECORD_FINISHED_ROUND)
            end_round(records);
        return true;
    }
    const struct queued_record *next =
        &g_array_index(records->queue, struct queued_record, records->given++);
    *raw = (struct perf_raw_record){next->offset, records->bodies[next->round]->data + next->place,
                                    next->type, next->misc, next->body_size};
    return true;
}

static uint64_t add_up(uint64_t left, uint64_t right)
{
    return left + MIN(right, UINT64_MAX - left);
}

/* The kernel reports a full buffer with LOST once there is room again. On stopping, perf asks for
 * the same losses once more, and writes them as LOST_SAMPLES without a time. */
static void count_losses(struct perf_record_order *records, const struct perf_record *record)
{
    if (record->type == RECORD_LOST) {
        records->lost_in_buffers = add_up(records->lost_in_buffers, record->lost);
    } else if (record->type == RECORD_LOST_SAMPLES && !(record->misc & MISC_LOST_TO_FILTER)) {
        uint64_t *sum =
            record->has_time ? &records->lost_in_hardware : &records->lost_by_final_count;
        *sum = add_up(*sum, record->lost);
    }
}

const struct perf_record *perf_record_order_next(struct perf_record_order *records)
{
    struct perf_raw_record raw;
    if (!(records->order == PERF_TIME_ORDER ? next_by_time(records, &raw)
                                            : perf_record_stream_next(&records->stream, &raw)))
        return NULL;
    perf_record_decode(&records->record, records->stream.file, &raw);
    if (!records->record.problem)
        count_losses(records, &records->record);
    if (++records->count % RECORDS_PER_PROGRESS == 0)
        progress_reach(records->progress,
                       (double)records->stream.offset / (double)records->stream.file->data_end);
    return &records->record;
}

uint64_t perf_record_order_lost(const struct perf_record_order *records)
{
    return add_up(MAX(records->lost_in_buffers, records->lost_by_final_count),
                  records->lost_in_hardware);
}
