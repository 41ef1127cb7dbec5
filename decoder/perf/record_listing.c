/* Lists a perf.data as raw records, each with named values. What depends on earlier records, the
 * names of threads and of frames, is known only in time order. */
#include "decoder/perf/reader.h"

#include <inttypes.h>

#include "decoder/perf/call_chain.h"
#include "decoder/perf/fields/eventheader.h"
#include "decoder/perf/fields/tracepoints.h"
#include "decoder/perf/file/perf_record.h"
#include "decoder/perf/file/record_order.h"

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

/* Adds all of a record but its time, CPU, task, event, call chain and payload. */
static void perf_add_record_data(struct data *data, const struct perf_record *record)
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

/* The groups "eventheader" and "fields". `tracepoint` is NULL if the file has no format for it. */
static bool perf_add_payload_data(struct data *data, const struct tracepoint *tracepoint,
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

struct record_listing {
    struct record_pass *pass;
    struct perf_file *file;
    struct perf_call_chain chain;
    struct tracepoints *tracepoints;
    bool has_loaded_formats;
    GHashTable *thread_names; /* by id */
    GStringChunk *texts;
    struct data data;
    GArray *frames;
    char type[32];
    uint64_t undecodable;
    char *first_problem;
};

#define WARN(listing, ...) g_ptr_array_add((listing)->pass->warnings, g_strdup_printf(__VA_ARGS__))

/* In pipe mode, the formats come among the records. */
static const struct tracepoint *find_tracepoint(struct record_listing *listing, uint64_t id)
{
    if (!listing->has_loaded_formats && listing->file->tracing_data) {
        listing->has_loaded_formats = true;
        g_autoptr(GError) problem = NULL;
        size_t size;
        const uint8_t *bytes = g_bytes_get_data(listing->file->tracing_data, &size);
        if (!tracepoints_load(listing->tracepoints, bytes, size, &problem))
            WARN(listing, "some tracepoints will lack their fields: %s", problem->message);
    }
    return tracepoints_find(listing->tracepoints, id);
}

static const char *follow_thread_name(struct record_listing *listing,
                                      const struct perf_record *record)
{
    GHashTable *names = listing->thread_names;
    void *id = GUINT_TO_POINTER(record->tid);
    if (record->type == RECORD_COMM) {
        g_hash_table_insert(names, id, text_keep_valid(listing->texts, record->name));
    } else if (record->type == RECORD_FORK) {
        g_hash_table_insert(names, id,
                            g_hash_table_lookup(names, GUINT_TO_POINTER(record->other.tid)));
    }
    const char *name = g_hash_table_lookup(names, id);
    /* No record names the idle task. The records that perf makes up have its id too, but no time.
     */
    return name || record->tid || !record->has_time ? name : "swapper";
}

static const char *name_type(struct record_listing *listing, uint32_t type)
{
    const char *name = perf_record_type_name(type);
    if (!name)
        return "unknown";
    size_t length = 0;
    for (; name[length] && length < sizeof listing->type - 1; length++)
        listing->type[length] = g_ascii_tolower(name[length]);
    listing->type[length] = '\0';
    return listing->type;
}

static void list_recorded_frames(GArray *frames, const struct perf_record *record)
{
    const bool is_sample = record->type == RECORD_SAMPLE;
    const struct words *words = is_sample ? &record->sample.callchain : &record->deferred.callchain;
    struct raw_frame frame = {.has_address = true,
                              .is_in_kernel =
                                  is_sample && (record->misc & MISC_MODE_MASK) == MODE_KERNEL};
    for (size_t i = 0; i < words->count && words_at(words, i) != CONTEXT_USER_DEFERRED; i++) {
        frame.address = words_at(words, i);
        if (frame.address >= CONTEXT_LOWEST)
            frame.is_in_kernel = frame.address != CONTEXT_USER;
        else
            g_array_append_val(frames, frame);
    }
    frame.address = is_sample ? record->sample.ip : 0;
    if (frames->len == 0 && frame.address)
        g_array_append_val(frames, frame);
}

/* A raw frame says apart from its name that it is the kernel's. */
static const char *name_link(struct record_listing *listing, const struct perf_link *link)
{
    const char *name = perf_link_function(link);
    if (link->location->origin != CODE_OF_KERNEL || !g_str_has_suffix(name, KERNEL_MARK))
        return name;
    g_autofree char *plain = g_strndup(name, strlen(name) - strlen(KERNEL_MARK));
    return g_string_chunk_insert_const(listing->texts, plain);
}

/* A return address is looked up less one, and shown as it was recorded. */
static void name_frames(struct record_listing *listing, const struct perf_record *record)
{
    struct perf_call_chain *chain = &listing->chain;
    perf_call_chain_resolve(chain, record);
    g_array_set_size(listing->frames, (unsigned)chain->count);
    for (size_t i = 0; i < chain->count; i++) {
        struct raw_frame *frame = &g_array_index(listing->frames, struct raw_frame, i);
        const struct location *location = chain->links[i].location;
        const uint64_t address = chain->links[i].address;
        *frame = (struct raw_frame){frame->address == address + 1 ? frame->address : address,
                                    name_link(listing, &chain->links[i]), location->module,
                                    location->origin == CODE_OF_KERNEL, true};
    }
}

/* A tracepoint's own address is the same every time, so alone it makes no stack. */
static bool has_stack(const struct perf_record *record)
{
    if (record->type != RECORD_SAMPLE)
        return record->type == RECORD_CALLCHAIN_DEFERRED;
    return record->event->class != CLASS_TRACEPOINT || record->sample.callchain.count ||
           record->sample.stack_size;
}

static void decode(struct record_listing *listing, const struct perf_record *record,
                   GError **problem)
{
    data_clear(&listing->data);
    g_array_set_size(listing->frames, 0);
    perf_add_record_data(&listing->data, record);
    if (record->problem) {
        error_set(problem, ERROR_DAMAGED, "%s", record->problem);
        return;
    }
    if (has_stack(record)) {
        list_recorded_frames(listing->frames, record);
        if (listing->pass->is_in_time_order)
            name_frames(listing, record);
    }
    if (record->type != RECORD_SAMPLE || !(record->event->sample_fields & SAMPLE_RAW))
        return;
    if (record->event->class == CLASS_TRACEPOINT)
        perf_add_payload_data(&listing->data, find_tracepoint(listing, record->event->config),
                              &record->sample, problem);
    else
        data_add_bytes(&listing->data, "raw", record->sample.raw, record->sample.raw_size);
}

static bool concerns_one_event(uint32_t type)
{
    return type == RECORD_SAMPLE || type == RECORD_LOST || type == RECORD_LOST_SAMPLES ||
           type == RECORD_THROTTLE || type == RECORD_UNTHROTTLE;
}

static bool list_record(struct record_listing *listing, const struct perf_record *record)
{
    const bool is_of_kernel = record->pid == PERF_NO_TASK && !record->has_time;
    struct raw_record listed = {
        .type = name_type(listing, record->type),
        .has_time = record->has_time && !record->problem,
        .has_cpu = record->has_cpu && !record->problem,
        .has_task = record->has_task && !is_of_kernel && !record->problem,
        .time = record->time,
        .cpu = record->cpu,
        .pid = record->pid,
        .tid = record->tid,
    };
    if (listing->pass->is_in_time_order && !record->problem) {
        perf_call_chain_follow(&listing->chain, record);
        listed.thread_name = listed.has_task ? follow_thread_name(listing, record) : NULL;
    }
    listing->pass->is_incomplete |= record->problem != NULL;
    if (!listing->pass->wants(listing->pass, &listed))
        return true;

    g_autoptr(GError) problem = NULL;
    decode(listing, record, &problem);
    listed.event = record->event && concerns_one_event(record->type) ? record->event->name : NULL;
    listed.data = &listing->data;
    listed.frames = (const void *)listing->frames->data;
    listed.frame_count = listing->frames->len;
    listed.problem = problem ? problem->message : NULL;
    if (problem && listing->undecodable++ == 0)
        listing->first_problem = g_strdup_printf("%s record at byte %" PRIu64 ": %s",
                                                 listed.event ? listed.event : listed.type,
                                                 record->offset, listed.problem);
    return listing->pass->take(listing->pass, &listed);
}

static void report(struct record_listing *listing)
{
    struct record_pass *pass = listing->pass;
    const struct perf_file *file = listing->file;
    pass->start_time = file->reference_date - file->reference_time;
    pass->is_incomplete |= file->why_incomplete != NULL;
    if (file->why_incomplete)
        WARN(listing, "incomplete: %s; showing what it holds", file->why_incomplete);
    if (pass->lost)
        WARN(listing, "%" PRIu64 " %s lost while recording", pass->lost,
             pass->lost == 1 ? "event was" : "events were");
    if (listing->undecodable)
        WARN(listing, "%" PRIu64 " %s could not be decoded, %s %s", listing->undecodable,
             listing->undecodable == 1 ? "record" : "records",
             listing->undecodable == 1 ? "the" : "starting with the", listing->first_problem);
    const GPtrArray *warnings = resolver_warnings(listing->chain.resolver);
    for (unsigned i = 0; i < warnings->len; i++)
        WARN(listing, "%s", (const char *)warnings->pdata[i]);
}

static bool list_records(struct record_listing *listing, GError **error)
{
    struct record_pass *pass = listing->pass;
    struct perf_record_order *records = perf_record_order_open(
        listing->file, pass->is_in_time_order ? PERF_TIME_ORDER : PERF_FILE_ORDER, pass->progress);
    const struct perf_record *record;
    while ((record = perf_record_order_next(records)) && list_record(listing, record))
        continue;
    pass->lost = perf_record_order_lost(records);
    report(listing);
    return perf_record_order_close(records, error);
}

bool perf_list_records(struct record_pass *pass, GError **error)
{
    struct perf_file *file = perf_file_open(pass->source, error);
    if (!file)
        return false;
    struct record_listing listing = {
        .pass = pass,
        .file = file,
        .tracepoints = tracepoints_create(),
        .thread_names = g_hash_table_new(NULL, NULL),
        .texts = g_string_chunk_new(1024),
        .frames = g_array_new(false, true, sizeof(struct raw_frame)),
    };
    perf_call_chain_init(&listing.chain, file, pass->uses_debuginfod);
    data_init(&listing.data);
    const bool was_read = list_records(&listing, error);
    data_finish(&listing.data);
    perf_call_chain_finish(&listing.chain);
    g_free(listing.first_problem);
    g_array_unref(listing.frames);
    g_string_chunk_free(listing.texts);
    g_hash_table_destroy(listing.thread_names);
    tracepoints_destroy(listing.tracepoints);
    perf_file_close(file);
    return was_read;
}
