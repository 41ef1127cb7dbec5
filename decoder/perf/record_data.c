/* What a record of a perf.data says, as named values. */
#include "decoder/perf/record_data.h"

#include "decoder/perf/fields/eventheader.h"

static void add_flag(struct data *data, const char *name, bool is_set)
{
    data_add_word(data, name, DATUM_LITERAL, is_set ? "true" : "false");
}

static void add_text(struct data *data, const char *name, const char *text)
{
    data_add_string(data, name, text, strlen(text));
}

/* The first word of each row. */
static void add_column(struct data *data, const char *name, enum datum_type type,
                       const struct words *words, size_t width)
{
    if (words->count == 0)
        return;
    data_add(data, name, DATUM_LIST, 0);
    for (size_t i = 0; i < words->count; i += width)
        data_add(data, NULL, type, words_at(words, i));
    data_add(data, NULL, DATUM_LIST_END, 0);
}

static void add_branches(struct data *data, const struct words *branches)
{
    data_add(data, "branches", DATUM_LIST, 0);
    for (size_t i = 0; i < branches->count; i += 3) {
        data_add(data, NULL, DATUM_GROUP, 0);
        data_add(data, "from", DATUM_HEXADECIMAL, words_at(branches, i));
        data_add(data, "to", DATUM_HEXADECIMAL, words_at(branches, i + 1));
        data_add(data, NULL, DATUM_GROUP_END, 0);
    }
    data_add(data, NULL, DATUM_LIST_END, 0);
}

static void add_sample(struct data *data, const struct perf_record *record)
{
    static const char *const modes[MISC_MODE_MASK + 1] = {
        [MODE_KERNEL] = "kernel", "user", "hypervisor", "guest_kernel", "guest_user"};
    const struct perf_sample *sample = &record->sample;
    const uint64_t fields = record->event->sample_fields;
    data_add(data, "period", DATUM_UNSIGNED, sample->period);
    if (modes[record->misc & MISC_MODE_MASK])
        data_add_word(data, "mode", DATUM_WORD, modes[record->misc & MISC_MODE_MASK]);
    if (fields & SAMPLE_IP)
        data_add(data, "ip", DATUM_HEXADECIMAL, sample->ip);
    if (fields & SAMPLE_ADDR)
        data_add(data, "address", DATUM_HEXADECIMAL, sample->address);
    if (fields & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
        data_add(data, "weight", DATUM_UNSIGNED, sample->weight);
    if (fields & SAMPLE_DATA_SRC)
        data_add(data, "data_source", DATUM_HEXADECIMAL, sample->data_source);
    add_column(data, "counters", DATUM_UNSIGNED, &sample->counters, sample->counter_width);
    if (sample->branches.count)
        add_branches(data, &sample->branches);
    add_column(data, "registers", DATUM_HEXADECIMAL, &sample->registers, 1);
    if (fields & SAMPLE_STACK_USER)
        data_add(data, "stack_size", DATUM_UNSIGNED, sample->stack_size);
}

static void add_mapping(struct data *data, const struct perf_mapping *mapping)
{
    data_add(data, "start", DATUM_HEXADECIMAL, mapping->start);
    data_add(data, "size", DATUM_UNSIGNED, mapping->size);
    data_add(data, "offset", DATUM_HEXADECIMAL, mapping->file_offset);
    add_flag(data, "executable", mapping->is_executable);
    if (mapping->build_id_size)
        data_add_bytes(data, "build_id", mapping->build_id, mapping->build_id_size);
    if (mapping->inode)
        data_add(data, "inode", DATUM_UNSIGNED, mapping->inode);
    add_text(data, "path", mapping->path);
}

static void add_switch(struct data *data, const struct perf_record *record)
{
    const bool is_out = record->misc & MISC_SWITCH_OUT;
    data_add_word(data, "direction", DATUM_WORD, is_out ? "out" : "in");
    if (is_out)
        add_flag(data, "preempted", record->misc & MISC_SWITCH_PREEMPTED);
    if (record->type == RECORD_SWITCH_CPU_WIDE) {
        data_add(data, is_out ? "next_pid" : "prev_pid", DATUM_UNSIGNED, record->other.pid);
        data_add(data, is_out ? "next_tid" : "prev_tid", DATUM_UNSIGNED, record->other.tid);
    }
}

void perf_add_record_data(struct data *data, const struct perf_record *record)
{
    switch (record->problem ? 0 : record->type) {
    case RECORD_SAMPLE:
        add_sample(data, record);
        break;
    case RECORD_MMAP:
    case RECORD_MMAP2:
        add_mapping(data, &record->mapping);
        break;
    case RECORD_COMM:
        add_text(data, "name", record->name);
        add_flag(data, "exec", record->misc & MISC_COMM_EXEC);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        data_add(data, "parent_pid", DATUM_UNSIGNED, record->other.pid);
        data_add(data, "parent_tid", DATUM_UNSIGNED, record->other.tid);
        break;
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        data_add(data, "lost", DATUM_UNSIGNED, record->lost);
        break;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        add_switch(data, record);
        break;
    case RECORD_KSYMBOL:
        data_add(data, "start", DATUM_HEXADECIMAL, record->symbol.start);
        data_add(data, "size", DATUM_UNSIGNED, record->symbol.size);
        add_text(data, "name", record->symbol.name);
        add_flag(data, "removed", record->symbol.is_removed);
        break;
    case RECORD_CALLCHAIN_DEFERRED:
        data_add(data, "cookie", DATUM_HEXADECIMAL, record->deferred.cookie);
        break;
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
        break;
    default:
        if (!perf_record_type_name(record->type))
            data_add(data, "number", DATUM_UNSIGNED, record->type);
        data_add(data, "size", DATUM_UNSIGNED,
                 PERF_RECORD_HEADER_SIZE + (unsigned)record->body_size);
    }
}

bool perf_add_payload_data(struct data *data, const struct tracepoint *tracepoint,
                           const struct perf_sample *sample, GError **error)
{
    if (!tracepoint)
        return FAIL(error, ERROR_DAMAGED, "the file has no format for its tracepoint");
    struct eventheader header;
    if (tracepoint->is_eventheader &&
        eventheader_read(tracepoint, sample->raw, sample->raw_size, &header, NULL)) {
        data_add(data, "eventheader", DATUM_GROUP, 0);
        eventheader_describe(&header, data);
        data_add(data, NULL, DATUM_GROUP_END, 0);
    }
    data_add(data, "fields", DATUM_GROUP, 0);
    const bool is_whole = tracepoint_decode(tracepoint, sample->raw, sample->raw_size, data, error);
    data_add(data, NULL, DATUM_GROUP_END, 0);
    return is_whole;
}
