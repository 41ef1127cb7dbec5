#include "decoder/perf/file/perf_record.h"

enum {
    /* What stands before the ID in a sample, and after it at the end of another record. */
    FIELDS_BEFORE_ID = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR,
    FIELDS_AFTER_ID = SAMPLE_STREAM_ID | SAMPLE_CPU,
    TRAILER_FIELDS = SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | FIELDS_AFTER_ID | SAMPLE_IDENTIFIER,
    PROTECTION_EXECUTE = 4,
    KSYMBOL_REMOVED = 1,
};

static unsigned count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

/* All the events of a file have the id in the same place. perf's made-up records have id 0. */
static const struct perf_event *find_event(const struct perf_file *file,
                                           const struct perf_raw_record *raw)
{
    if (file->events->len == 0)
        return NULL;
    const struct perf_event *first = perf_file_event(file, 0);
    const uint64_t fields = first->sample_fields;
    const bool is_sample = raw->type == RECORD_SAMPLE;
    if (file->events->len == 1 || !(fields & (SAMPLE_ID | SAMPLE_IDENTIFIER)) ||
        !(is_sample || first->has_sample_id_all))
        return first;
    const uint64_t between = is_sample ? FIELDS_BEFORE_ID : FIELDS_AFTER_ID;
    const uint64_t distance =
        fields & SAMPLE_IDENTIFIER ? 0 : count_bits(fields & between) * sizeof(uint64_t);
    struct cursor body = perf_raw_body(file, raw);
    cursor_take(&body, is_sample ? distance : body.left - distance - sizeof(uint64_t));
    const uint64_t id = cursor_take_u64(&body);
    const struct perf_event *event = perf_file_find_event(file, id);
    return event || (is_sample && id) ? event : first;
}

static uint64_t take_field(struct cursor *body, uint64_t fields, uint64_t field)
{
    return fields & field ? cursor_take_u64(body) : 0;
}

static uint64_t take_time(struct cursor *body, uint64_t fields)
{
    const uint64_t time = take_field(body, fields, SAMPLE_TIME);
    return time == UINT64_MAX ? 0 : time;
}

static void take_task(struct perf_record *record, struct cursor *body)
{
    record->has_task = true;
    record->pid = cursor_take_u32(body);
    record->tid = cursor_take_u32(body);
}

/* Returns the address, which only samples have. */
static uint64_t take_circumstances(struct perf_record *record, struct cursor *body, uint64_t fields)
{
    if (fields & SAMPLE_TID)
        take_task(record, body);
    record->time = take_time(body, fields);
    record->has_time = record->time != 0;
    const uint64_t address = take_field(body, fields, SAMPLE_ADDR);
    take_field(body, fields, SAMPLE_ID);
    take_field(body, fields, SAMPLE_STREAM_ID);
    record->has_cpu = fields & SAMPLE_CPU;
    if (record->has_cpu) {
        record->cpu = cursor_take_u32(body);
        cursor_take_u32(body);
    }
    return address;
}

/* Takes the end off the body of a record that is not a sample. */
static struct cursor split_trailer(struct cursor *body, uint64_t fields)
{
    struct cursor trailer = *body;
    *body =
        cursor_take_part(&trailer, trailer.left - (uint64_t)count_bits(fields) * sizeof(uint64_t));
    return trailer;
}

static uint64_t trailer_fields(const struct perf_event *event)
{
    return event->has_sample_id_all ? event->sample_fields & TRAILER_FIELDS : 0;
}

static void take_counters(struct perf_sample *sample, struct cursor *body, uint64_t fields)
{
    const unsigned times = count_bits(fields & (READ_TIME_ENABLED | READ_TIME_RUNNING));
    const unsigned times_in_row = fields & READ_GROUP ? 0 : times;
    const uint64_t rows = fields & READ_GROUP ? cursor_take_u64(body) : 1;
    cursor_take_words(body, times - times_in_row, 1);
    sample->counter_width = 1 + times_in_row + count_bits(fields & (READ_ID | READ_LOST));
    sample->counter_id_column = fields & READ_ID ? 1 + times_in_row : 0;
    sample->counters = cursor_take_words(body, rows, sample->counter_width);
}

static void take_branches(struct perf_sample *sample, struct cursor *body, uint64_t options)
{
    const uint64_t count = cursor_take_u64(body);
    take_field(body, options, BRANCH_HARDWARE_INDEX);
    sample->branches = cursor_take_words(body, count, 3);
    if (options & BRANCH_COUNTERS)
        cursor_take_words(body, count, 1);
}

static void take_stack(struct perf_sample *sample, struct cursor *body)
{
    const uint64_t room = cursor_take_u64(body);
    const struct cursor copy = cursor_take_part(body, room);
    const uint64_t used = room ? cursor_take_u64(body) : 0;
    sample->stack = copy.next;
    sample->stack_size = (size_t)MIN(used, copy.left);
}

/* The fields that follow these are not used, so those of later kernels do no harm either. */
static void take_sample(struct perf_record *record, struct cursor *body)
{
    const struct perf_event *event = record->event;
    const uint64_t fields = event->sample_fields;
    struct perf_sample *sample = &record->sample;
    take_field(body, fields, SAMPLE_IDENTIFIER);
    sample->ip = take_field(body, fields, SAMPLE_IP);
    sample->address = take_circumstances(record, body, fields);
    sample->period = fields & SAMPLE_PERIOD ? cursor_take_u64(body) : event->period;
    if (fields & SAMPLE_READ)
        take_counters(sample, body, event->read_fields);
    if (fields & SAMPLE_CALLCHAIN)
        sample->callchain = cursor_take_words(body, cursor_take_u64(body), 1);
    if (fields & SAMPLE_RAW) {
        const struct cursor payload = cursor_take_part(body, cursor_take_u32(body));
        sample->raw = payload.next;
        sample->raw_size = payload.left;
    }
    if (fields & SAMPLE_BRANCH_STACK)
        take_branches(sample, body, event->branch_options);
    sample->register_abi = take_field(body, fields, SAMPLE_REGS_USER);
    if (sample->register_abi)
        sample->registers = cursor_take_words(body, count_bits(event->user_registers), 1);
    if (fields & SAMPLE_STACK_USER)
        take_stack(sample, body);
    sample->weight = take_field(body, fields, SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT);
    if (fields & SAMPLE_WEIGHT_STRUCT)
        sample->weight &= UINT32_MAX;
    sample->data_source = take_field(body, fields, SAMPLE_DATA_SRC);
}

static void take_file_identity(struct perf_mapping *mapping, struct cursor *body, uint16_t misc)
{
    if (misc & MISC_MMAP_BUILD_ID) {
        const uint8_t *size = cursor_take(body, sizeof(uint32_t)); /* a byte, and padding */
        mapping->build_id = cursor_take(body, PERF_BUILD_ID_LIMIT);
        mapping->build_id_size = size && mapping->build_id ? MIN(*size, PERF_BUILD_ID_LIMIT) : 0;
    } else {
        mapping->major = cursor_take_u32(body);
        mapping->minor = cursor_take_u32(body);
        mapping->inode = cursor_take_u64(body);
        mapping->generation = cursor_take_u64(body);
    }
}

static void take_mapping(struct perf_record *record, struct cursor *body)
{
    struct perf_mapping *mapping = &record->mapping;
    take_task(record, body);
    mapping->start = cursor_take_u64(body);
    mapping->size = cursor_take_u64(body);
    mapping->file_offset = cursor_take_u64(body);
    mapping->is_executable = !(record->misc & MISC_MMAP_DATA);
    if (record->type == RECORD_MMAP2) {
        take_file_identity(mapping, body, record->misc);
        mapping->is_executable |= (cursor_take_u32(body) & PROTECTION_EXECUTE) != 0;
        cursor_take_u32(body); /* flags */
    }
    mapping->path = cursor_take_text(body);
}

static void take_body(struct perf_record *record, struct cursor *body)
{
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        take_mapping(record, body);
        break;
    case RECORD_COMM:
        take_task(record, body);
        record->name = cursor_take_text(body);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        record->has_task = true;
        record->pid = cursor_take_u32(body);
        record->other.pid = cursor_take_u32(body);
        record->tid = cursor_take_u32(body);
        record->other.tid = cursor_take_u32(body);
        break;
    case RECORD_SWITCH_CPU_WIDE:
        record->other.pid = cursor_take_u32(body);
        record->other.tid = cursor_take_u32(body);
        break;
    case RECORD_LOST:
        cursor_take_u64(body); /* id */
        G_GNUC_FALLTHROUGH;
    case RECORD_LOST_SAMPLES:
        record->lost = cursor_take_u64(body);
        break;
    case RECORD_KSYMBOL:
        record->symbol.start = cursor_take_u64(body);
        record->symbol.size = cursor_take_u32(body);
        cursor_take_u16(body); /* type */
        record->symbol.is_removed = cursor_take_u16(body) & KSYMBOL_REMOVED;
        record->symbol.name = cursor_take_text(body);
        break;
    case RECORD_CALLCHAIN_DEFERRED:
        record->deferred.cookie = cursor_take_u64(body);
        record->deferred.callchain = cursor_take_words(body, cursor_take_u64(body), 1);
        break;
    default:
        break;
    }
}

void perf_record_decode(struct perf_record *record, const struct perf_file *file,
                        const struct perf_raw_record *raw)
{
    memset(record, 0, sizeof *record);
    record->offset = raw->offset;
    record->type = raw->type;
    record->misc = raw->misc;
    record->body_size = raw->body_size;
    if (raw->type >= RECORD_HEADER_ATTR)
        return;
    record->event = find_event(file, raw);
    if (!record->event) {
        record->problem = "it belongs to no event that the file describes";
        return;
    }
    struct cursor body = perf_raw_body(file, raw);
    if (raw->type == RECORD_SAMPLE) {
        take_sample(record, &body);
    } else {
        const uint64_t fields = trailer_fields(record->event);
        struct cursor trailer = split_trailer(&body, fields);
        take_circumstances(record, &trailer, fields);
        take_body(record, &body);
    }
    if (body.has_overrun)
        record->problem = "it is too short for its fields";
}

uint64_t perf_record_time(const struct perf_file *file, const struct perf_raw_record *raw)
{
    const struct perf_event *event = raw->type < RECORD_HEADER_ATTR ? find_event(file, raw) : NULL;
    if (!event)
        return 0;
    struct cursor body = perf_raw_body(file, raw);
    uint64_t fields = event->sample_fields;
    if (raw->type == RECORD_SAMPLE) {
        take_field(&body, fields, SAMPLE_IDENTIFIER);
        take_field(&body, fields, SAMPLE_IP);
    } else {
        fields = trailer_fields(event);
        body = split_trailer(&body, fields);
    }
    take_field(&body, fields, SAMPLE_TID);
    return take_time(&body, fields);
}

const char *perf_record_type_name(uint32_t type)
{
    /* clang-format off */
    static const char *const names[] = {
        [RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
        "SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE",
        "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID",
        "CALLCHAIN_DEFERRED",
        [RECORD_HEADER_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND",
        "ID_INDEX", "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
        "STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED",
        "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
    };
    /* clang-format on */
    return type < G_N_ELEMENTS(names) ? names[type] : NULL;
}
