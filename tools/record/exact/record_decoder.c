/* Keeps each thread's open intervals in mmrec, so that they outlast the process. The ring lies
 * in the program's address space, where a stray write can reach it, so no index in it is trusted.
 */
#include "tools/record/exact/record_decoder.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "recorder/format/format.h"
#include "tools/record/base/program_title.h"

/* The translator names things by numbers, and struct labels maps those to the texts of one
 * profile. A text is stored when it is first needed. No builder_text is 0, so 0 means "not
 * stored yet". */

enum kind {
    KIND_SCOPE,
    KIND_FUNCTION,
    KIND_INSTANT,
    KIND_VALUE,
    KIND_COUNT,
    KIND_LIMIT,
};

struct scope_site {
    builder_text label;
    bool is_count;
    uint64_t total;
};

struct labels {
    struct counted_process *process;
    struct function_tables *files;
    builder_text kinds[KIND_LIMIT];
    GArray *sites;     /* of struct scope_site, by the translator's label less 1 */
    GArray *functions; /* of builder_text, by the label of a struct exact_function */
};

static void labels_init(struct labels *labels, struct counted_process *process,
                        struct function_tables *files)
{
    *labels = (struct labels){
        .process = process,
        .files = files,
        .sites = g_array_new(FALSE, FALSE, sizeof(struct scope_site)),
        .functions = g_array_new(FALSE, TRUE, sizeof(builder_text)),
    };
}

static void labels_finish(struct labels *labels)
{
    g_array_unref(labels->sites);
    g_array_unref(labels->functions);
}

static builder_text labels_text(struct labels *labels, const char *text)
{
    return builder_intern(counted_process_builder(labels->process), text);
}

static builder_text labels_kind(struct labels *labels, enum kind kind)
{
    static const char *const texts[KIND_LIMIT] = {
        [KIND_SCOPE] = MM_KIND_SCOPE,     [KIND_FUNCTION] = MM_KIND_FUNCTION,
        [KIND_INSTANT] = MM_KIND_INSTANT, [KIND_VALUE] = MM_KIND_VALUE,
        [KIND_COUNT] = MM_KIND_COUNT,
    };
    if (G_UNLIKELY(!labels->kinds[kind]))
        labels->kinds[kind] = labels_text(labels, texts[kind]);
    return labels->kinds[kind];
}

static void labels_add_site(struct labels *labels, const char *text)
{
    struct scope_site site = {.label = labels_text(labels, text)};
    g_array_append_val(labels->sites, site);
}

/* For a label that was never given, these return NULL and MM_INVALID_ID. */
static struct scope_site *labels_site(const struct labels *labels, uint32_t label)
{
    return label - 1 < labels->sites->len
               ? &g_array_index(labels->sites, struct scope_site, label - 1)
               : NULL;
}

static builder_text labels_function(struct labels *labels, uint32_t label)
{
    GArray *functions = labels->functions;
    if (label >= functions->len || !g_array_index(functions, builder_text, label)) {
        const char *name = function_tables_find_label(labels->files, label);
        if (!name)
            return MM_INVALID_ID;
        g_array_set_size(functions, MAX(functions->len, label + 1));
        g_array_index(functions, builder_text, label) = labels_text(labels, name);
    }
    return g_array_index(functions, builder_text, label);
}

/* The records */

enum {
    /* Above any id of the system's, for threads that got the id of an earlier one. */
    FIRST_SPARE_ID = 1 << 30,
    LATER_THREADS = FIRST_SPARE_ID - 1, /* those that share their ledgers */
    MOST_THREADS = 1 << 22,             /* as many as there can be ids */
    KERNEL_NAME_LENGTH = 15,
};

struct pending_interval {
    struct builder_event event;
    uint64_t start;
    uint64_t mark; /* a scope's serial number, or the depth of a function's frame */
    bool is_function;
};

struct decoded_thread {
    GArray *open; /* of struct pending_interval; NULL unless the thread is alive */
    uint64_t address;
    bool has_entered;
    struct thread_total total;
};

/* An exec that has not been seen to fail. */
struct pending_exec {
    bool is_native;
    char path[];
};

struct record_decoder {
    struct counted_process *process;
    int file;
    struct exact_memory *memory; /* NULL in a copy */
    struct labels labels;
    struct code_map *map;
    GArray *ledgers; /* of struct shared_address */
    GArray *threads; /* of struct decoded_thread, by the translator's number */
    GHashTable *thread_ids;
    GHashTable *execs; /* by pid */
    char *kernel_name;
    GString *body; /* of the record that is being read */
};

static struct record_decoder *make_decoder(struct destination *destination,
                                           struct function_tables *files,
                                           const struct record_decoder *like)
{
    struct record_decoder *decoder = g_new0(struct record_decoder, 1);
    decoder->process = counted_process_create(destination, like ? like->process : NULL);
    labels_init(&decoder->labels, decoder->process, files);
    decoder->map = like ? code_map_copy(like->map) : code_map_create();
    decoder->ledgers = g_array_new(FALSE, FALSE, sizeof(struct shared_address));
    decoder->threads = g_array_new(FALSE, TRUE, sizeof(struct decoded_thread));
    decoder->thread_ids = g_hash_table_new(NULL, NULL);
    decoder->execs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    decoder->kernel_name = like ? g_strdup(like->kernel_name) : NULL;
    decoder->body = g_string_new(NULL);
    return decoder;
}

struct record_decoder *record_decoder_create(struct destination *destination,
                                             struct function_tables *files,
                                             const struct record_decoder *parent)
{
    /* The file is sparse, but its size counts against the limit all the same. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    const uint64_t size =
        MAX(MIN(limit.rlim_cur, EXACT_LARGEST_MEMORY), 2 * sizeof(struct exact_memory));
    const int file = memfd_create(EXACT_TOOL_NAME, MFD_CLOEXEC);
    void *memory =
        file >= 0 && ftruncate(file, (off_t)size) == 0
            ? mmap(NULL, sizeof(struct exact_memory), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    if (memory == MAP_FAILED) {
        const int cause = errno;
        close(file);
        errno = cause;
        return NULL;
    }
    struct record_decoder *decoder = make_decoder(destination, files, parent);
    decoder->file = file;
    decoder->memory = memory;
    return decoder;
}

struct record_decoder *record_decoder_copy(const struct record_decoder *decoder)
{
    const struct counted_process *process = decoder->process;
    struct record_decoder *copy =
        make_decoder(process->destination, decoder->labels.files, decoder);
    copy->file = decoder->file;
    copy->process->id = process->id;
    copy->process->started = process->started;
    g_array_append_vals(copy->process->totals, process->totals->data, process->totals->len);
    g_array_append_vals(copy->ledgers, decoder->ledgers->data, decoder->ledgers->len);
    for (guint i = 0; i < decoder->threads->len; i++) {
        struct decoded_thread thread = g_array_index(decoder->threads, struct decoded_thread, i);
        thread.open =
            thread.open ? g_array_new(FALSE, FALSE, sizeof(struct pending_interval)) : NULL;
        g_array_append_val(copy->threads, thread);
    }
    return copy;
}

void record_decoder_destroy(struct record_decoder *decoder)
{
    if (decoder->memory) {
        munmap(decoder->memory, sizeof *decoder->memory);
        close(decoder->file);
    }
    for (guint i = 0; i < decoder->threads->len; i++)
        g_clear_pointer(&g_array_index(decoder->threads, struct decoded_thread, i).open,
                        g_array_unref);
    labels_finish(&decoder->labels);
    code_map_destroy(decoder->map);
    g_array_unref(decoder->ledgers);
    g_array_unref(decoder->threads);
    g_hash_table_unref(decoder->thread_ids);
    g_hash_table_unref(decoder->execs);
    g_free(decoder->kernel_name);
    g_string_free(decoder->body, TRUE);
    g_free(decoder);
}

int record_decoder_file(const struct record_decoder *decoder)
{
    return decoder->file;
}

struct counted_process *record_decoder_process(const struct record_decoder *decoder)
{
    return decoder->process;
}

/* The text of a record with a struct exact_event. */
static const char *find_text(const struct record_decoder *decoder)
{
    return decoder->body->str + sizeof(struct exact_event);
}

static struct builder_event make_event(struct record_decoder *decoder,
                                       const struct decoded_thread *thread, enum kind kind,
                                       uint32_t label)
{
    struct labels *labels = &decoder->labels;
    struct builder_event event = {labels_kind(labels, kind), MM_INVALID_ID, thread->total.thread};
    if (kind == KIND_FUNCTION)
        event.text = labels_function(labels, label);
    else if (!label)
        event.text = labels_text(labels, find_text(decoder));
    else if (labels_site(labels, label))
        event.text = labels_site(labels, label)->label;
    return event;
}

static void begin_interval(struct record_decoder *decoder, struct decoded_thread *thread,
                           bool is_function, const struct exact_event *event)
{
    if (G_UNLIKELY(!decoder->process->has_intervals))
        counted_process_begin_intervals(decoder->process);
    const struct pending_interval interval = {
        make_event(decoder, thread, is_function ? KIND_FUNCTION : KIND_SCOPE, event->label),
        thread->total.end, event->value, is_function};
    g_array_append_val(thread->open, interval);
}

static void end_innermost(struct record_decoder *decoder, struct decoded_thread *thread,
                          bool is_finished)
{
    const guint depth = thread->open->len - 1;
    const struct pending_interval *interval =
        &g_array_index(thread->open, struct pending_interval, depth);
    builder_add_interval(decoder->process->builder, &interval->event, interval->start,
                         thread->total.end, !is_finished);
    g_array_set_size(thread->open, depth);
}

/* Cuts short whatever is still open inside the interval. The interval itself may have been cut
 * short in that way, or have begun before a fork. */
static void end_interval(struct record_decoder *decoder, struct decoded_thread *thread,
                         bool is_function, uint64_t mark)
{
    for (guint depth = thread->open->len; depth--;) {
        const struct pending_interval *interval =
            &g_array_index(thread->open, struct pending_interval, depth);
        if (interval->is_function != is_function || interval->mark > mark)
            continue;
        while (interval->mark == mark && thread->open->len > depth)
            end_innermost(decoder, thread, thread->open->len == depth + 1);
        return;
    }
}

static void start_thread(struct record_decoder *decoder, struct decoded_thread *thread,
                         const struct exact_event *event)
{
    uint32_t id = event->label;
    if (g_hash_table_contains(decoder->thread_ids, GUINT_TO_POINTER(id)))
        id = FIRST_SPARE_ID + g_hash_table_size(decoder->thread_ids);
    g_hash_table_add(decoder->thread_ids, GUINT_TO_POINTER(id));
    *thread = (struct decoded_thread){g_array_new(FALSE, FALSE, sizeof(struct pending_interval)),
                                      event->value, .total.thread = id};
}

static void end_thread(struct record_decoder *decoder, struct decoded_thread *thread)
{
    while (thread->open->len)
        end_innermost(decoder, thread, false);
    if (thread->has_entered)
        g_array_append_val(decoder->process->totals, thread->total);
    else
        decoder->process->startup += thread->total.end;
    g_clear_pointer(&thread->open, g_array_unref);
}

/* For the records about a thread that is alive. False for one that makes no sense. */
static bool take_event(struct record_decoder *decoder, struct decoded_thread *thread,
                       enum exact_type type, const struct exact_event *record)
{
    struct counted_process *process = decoder->process;
    struct builder_event event;
    struct scope_site *site;
    if (type == EXACT_LEDGER) {
        if (record->label)
            builder_name_thread(counted_process_builder(process), LATER_THREADS, 0,
                                "[later threads]");
        g_array_append_val(
            decoder->ledgers,
            ((struct shared_address){record->value,
                                     record->label ? LATER_THREADS : thread->total.thread}));
        return true;
    }
    if (record->now < thread->total.end)
        return false;
    const uint64_t now = thread->total.end = record->now;

    switch (type) {
    case EXACT_SCOPE:
    case EXACT_FUNCTION:
        begin_interval(decoder, thread, type == EXACT_FUNCTION, record);
        return true;
    case EXACT_SCOPE_LEFT:
    case EXACT_FUNCTION_LEFT:
        end_interval(decoder, thread, type == EXACT_FUNCTION_LEFT, record->value);
        return true;
    case EXACT_INSTANT:
        event = make_event(decoder, thread, KIND_INSTANT, record->label);
        builder_add_instant(process->builder, &event, now);
        return true;
    case EXACT_VALUE:
        event = make_event(decoder, thread, KIND_VALUE, record->label);
        builder_add_value(process->builder, &event, (int64_t)record->value, now);
        return true;
    case EXACT_COUNT:
        if ((site = labels_site(&decoder->labels, record->label))) {
            site->is_count = true;
            site->total += record->value;
        }
        return site;
    case EXACT_LOST:
        builder_add_lost(counted_process_builder(process), 1);
        return true;
    case EXACT_THREAD_NAME:
        if (!record->label || g_strcmp0(find_text(decoder), decoder->kernel_name) != 0)
            builder_name_thread(counted_process_builder(process), thread->total.thread, 0,
                                find_text(decoder));
        return true;
    case EXACT_THREAD_END:
        thread->total.has_ended = true;
        end_thread(decoder, thread);
        return true;
    case EXACT_ENTRY:
        thread->has_entered = true;
        process->startup += thread->total.start = now;
        return true;
    default:
        return false;
    }
}

static bool take_program(struct record_decoder *decoder, const struct exact_event *record)
{
    struct counted_process *process = decoder->process;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const char *end = decoder->body->str + decoder->body->len;
    for (char *word = decoder->body->str + sizeof *record; word < end; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    if (words->len < 2 || process->program)
        return false;
    g_ptr_array_add(words, NULL);
    char **arguments = (char **)words->pdata + 2;
    g_autofree char *file_name = g_path_get_basename(words->pdata[1]);
    process->cpu_features = g_strdup(words->pdata[0]);
    process->program = program_name(words->pdata[1], arguments);
    process->command = g_strjoinv(" ", arguments);
    process->id = (uint32_t)record->value;
    decoder->kernel_name = g_strndup(file_name, KERNEL_NAME_LENGTH);
    return true;
}

static void take_exec(struct record_decoder *decoder, const struct exact_event *record,
                      bool has_failed)
{
    void *id = GUINT_TO_POINTER(record->value);
    if (record->value == decoder->process->id)
        decoder->process->ending = has_failed ? ENDING_UNSEEN : ENDING_EXEC;
    if (has_failed || (!record->label && record->value != decoder->process->id)) {
        g_hash_table_remove(decoder->execs, id);
        return;
    }
    const size_t size = strlen(find_text(decoder)) + 1;
    struct pending_exec *exec = g_malloc(sizeof *exec + size);
    exec->is_native = record->label;
    memcpy(exec->path, find_text(decoder), size);
    g_hash_table_insert(decoder->execs, id, exec);
}

static bool take_thread_record(struct record_decoder *decoder, enum exact_type type,
                               const struct exact_event *record)
{
    if (type == EXACT_THREAD_START && record->thread < MOST_THREADS)
        g_array_set_size(decoder->threads, MAX(decoder->threads->len, record->thread + 1));
    if (record->thread >= decoder->threads->len)
        return false;
    struct decoded_thread *thread =
        &g_array_index(decoder->threads, struct decoded_thread, record->thread);
    if (thread->open)
        return take_event(decoder, thread, type, record);
    if (type == EXACT_THREAD_START)
        start_thread(decoder, thread, record);
    return thread->open;
}

static bool take(struct record_decoder *decoder, enum exact_type type)
{
    struct counted_process *process = decoder->process;
    struct exact_event record;
    if (type >= EXACT_REGION)
        return code_map_add(decoder->map, type, decoder->body->str, decoder->body->len);
    if (decoder->body->len < sizeof record)
        return false;
    memcpy(&record, decoder->body->str, sizeof record);
    if (type == EXACT_PROGRAM || !process->program)
        return type == EXACT_PROGRAM && take_program(decoder, &record);

    switch (type) {
    case EXACT_FORKED:
        process->id = (uint32_t)record.value;
        return true;
    case EXACT_LABEL:
        labels_add_site(&decoder->labels, find_text(decoder));
        return true;
    case EXACT_INVALID:
    case EXACT_INCOMPLETE:
        counted_process_doubt(process, type == EXACT_INVALID ? BUILDER_INVALID : BUILDER_INCOMPLETE,
                              find_text(decoder));
        return true;
    case EXACT_INPUT:
        process->inputs |= 1U << record.value % EXACT_INPUT_COUNT;
        return true;
    case EXACT_TIMER:
        builder_add_doubt(counted_process_builder(process), BUILDER_WARNING,
                          "the program set a kernel timer, and saw real time pass from then on");
        return true;
    case EXACT_EXEC:
    case EXACT_EXEC_FAILED:
        take_exec(decoder, &record, type == EXACT_EXEC_FAILED);
        return true;
    case EXACT_EXIT:
    case EXACT_KILLED:
        process->ending = type == EXACT_EXIT ? ENDING_EXIT : ENDING_SIGNAL;
        process->status = (int)record.value;
        return true;
    default:
        return take_thread_record(decoder, type, &record);
    }
}

static void copy_out(const struct exact_memory *memory, uint64_t at, void *bytes, size_t size)
{
    const size_t offset = at % EXACT_RING_SIZE, first = MIN(size, EXACT_RING_SIZE - offset);
    memcpy(bytes, memory->ring + offset, first);
    memcpy((char *)bytes + first, memory->ring, size - first);
}

static void report_damage(struct counted_process *process)
{
    if (process->program)
        counted_process_doubt(process, BUILDER_INVALID,
                              "wrote over the counter's memory; look for a wild pointer in it");
}

void record_decoder_read(struct record_decoder *decoder)
{
    struct exact_memory *memory = decoder->memory;
    const uint64_t written = memory->written;
    uint64_t at = memory->read;
    bool is_sound = written - at <= EXACT_RING_SIZE && (written | at) % 8 == 0;
    while (is_sound && at != written) {
        struct exact_header header;
        copy_out(memory, at, &header, sizeof header);
        at += sizeof header;
        if (!(is_sound = header.size <= written - at))
            break;
        copy_out(memory, at, g_string_set_size(decoder->body, header.size)->str, header.size);
        at += (header.size + 7ULL) / 8 * 8;
        is_sound = header.type <= EXACT_SLOT && take(decoder, header.type);
    }
    memory->read = written;
    if (!is_sound)
        report_damage(decoder->process);
}

static void record_counts(struct record_decoder *decoder)
{
    struct labels *labels = &decoder->labels;
    for (uint32_t label = 1; label <= labels->sites->len; label++) {
        const struct scope_site *site = labels_site(labels, label);
        if (!site->is_count)
            continue;
        struct builder_event event = {labels_kind(labels, KIND_COUNT), site->label,
                                      decoder->process->id};
        builder_add_value(decoder->process->builder, &event, (int64_t)site->total, BUILDER_NO_TIME);
    }
}

struct ledgers *record_decoder_finish(struct record_decoder *decoder)
{
    struct counted_process *process = decoder->process;
    struct ledgers *ledgers = ledgers_read(decoder->file, decoder->map, decoder->ledgers);
    if (!ledgers->is_sound && decoder->memory && process->ending != ENDING_OUTLIVED)
        report_damage(process);
    for (guint i = 0; i < decoder->threads->len; i++) {
        struct decoded_thread *thread = &g_array_index(decoder->threads, struct decoded_thread, i);
        if (thread->open) {
            const uint64_t now = ledgers_close_thread(ledgers, thread->address);
            thread->total.end = MAX(thread->total.end, now);
            end_thread(decoder, thread);
        }
    }
    record_counts(decoder);
    return ledgers;
}

GPtrArray *record_decoder_list_uncounted(const struct record_decoder *decoder, bool has_successor)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter execs;
    void *id, *value;
    for (g_hash_table_iter_init(&execs, decoder->execs);
         g_hash_table_iter_next(&execs, &id, &value);) {
        const struct pending_exec *exec = value;
        if (!exec->is_native && has_successor)
            continue;
        struct counted_process *process =
            counted_process_create(decoder->process->destination, NULL);
        process->program = program_name(exec->path, NULL);
        process->cpu_features = g_strdup(decoder->process->cpu_features);
        process->id = GPOINTER_TO_UINT(id);
        process->ending = ENDING_UNCOUNTED;
        g_ptr_array_add(list, process);
    }
    return list;
}
