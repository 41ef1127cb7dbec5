/* Keeps each thread's open intervals in mmrec, so that they outlast the process. The ring lies
 * in the program's address space, where a stray write can reach it, so no index in it is trusted.
 */
#include "tools/record/exact/record_decoder.h"

#include "recorder/format/format.h"
#include "tools/record/base/program_title.h"
#include "tools/record/exact/function_filter.h"
#include "tools/record/exact/process_tree.h"

/* The Valgrind tool names things by numbers, and struct labels maps those to the texts of one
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
    struct function_filter *function_filter;
    builder_text kinds[KIND_LIMIT];
    GArray *sites;     /* of struct scope_site, by the tool's label less 1 */
    GArray *functions; /* of builder_text, by the function filter's label */
};

static void labels_init(struct labels *labels, struct counted_process *process,
                        struct function_filter *function_filter)
{
    *labels = (struct labels){
        .process = process,
        .function_filter = function_filter,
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
        const char *name =
            labels->function_filter ? function_filter_name(labels->function_filter, label) : NULL;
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
    LONGEST_TEXT = 4 * EXACT_LONGEST_TEXT,
};

struct pending_interval {
    struct builder_event event;
    uint64_t start;
};

struct decoded_thread {
    GArray *open; /* of struct pending_interval; NULL unless the thread is alive */
    struct thread_total total;
};

struct record_decoder {
    struct counted_process *process;
    struct labels labels;
    GString *text;
    uint64_t number;
    const GArray *answer;
    bool has_entered;
    GHashTable *thread_ids;
    struct decoded_thread threads[EXACT_MOST_THREADS + 1];
};

struct record_decoder *record_decoder_create(struct counted_process *process,
                                             struct function_filter *function_filter)
{
    struct record_decoder *decoder = g_new0(struct record_decoder, 1);
    decoder->process = process;
    labels_init(&decoder->labels, process, function_filter);
    decoder->text = g_string_new(NULL);
    decoder->thread_ids = g_hash_table_new(NULL, NULL);
    return decoder;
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
        event.text = labels_text(labels, decoder->text->str);
    else if (labels_site(labels, label))
        event.text = labels_site(labels, label)->label;
    return event;
}

static void begin_interval(struct record_decoder *decoder, struct decoded_thread *thread,
                           enum kind kind, uint32_t label)
{
    struct pending_interval interval = {make_event(decoder, thread, kind, label),
                                        thread->total.end};
    g_array_append_val(thread->open, interval);
    decoder->process->has_intervals = true;
}

static bool end_interval(struct record_decoder *decoder, struct decoded_thread *thread,
                         bool is_finished)
{
    if (!thread->open->len)
        return false;
    guint depth = thread->open->len - 1;
    const struct pending_interval *interval =
        &g_array_index(thread->open, struct pending_interval, depth);
    builder_add_interval(decoder->process->builder, &interval->event, interval->start,
                         thread->total.end, !is_finished);
    g_array_set_size(thread->open, depth);
    return true;
}

static void start_thread(struct record_decoder *decoder, struct decoded_thread *thread, uint32_t id)
{
    if (g_hash_table_contains(decoder->thread_ids, GUINT_TO_POINTER(id)))
        id = FIRST_SPARE_ID + g_hash_table_size(decoder->thread_ids);
    g_hash_table_add(decoder->thread_ids, GUINT_TO_POINTER(id));
    *thread = (struct decoded_thread){g_array_new(FALSE, FALSE, sizeof(struct pending_interval)),
                                      {.thread = id}};
}

static void end_thread(struct record_decoder *decoder, struct decoded_thread *thread)
{
    while (end_interval(decoder, thread, false))
        continue;
    if (decoder->has_entered)
        g_array_append_val(decoder->process->totals, thread->total);
    else
        decoder->process->startup += thread->total.end;
    g_clear_pointer(&thread->open, g_array_unref);
}

/* For the records whose operand is the thread's count. False for one that makes no sense. */
static bool take_event(struct record_decoder *decoder, struct decoded_thread *thread,
                       const struct exact_record *record)
{
    struct counted_process *process = decoder->process;
    struct builder_event event;
    uint64_t now = record->operand;
    if (!thread->open || now < thread->total.end)
        return record->type == EXACT_THREAD_END && !thread->open; /* clone has failed */
    thread->total.end = now;

    switch (record->type) {
    case EXACT_SCOPE:
    case EXACT_FUNCTION:
        begin_interval(decoder, thread, record->type == EXACT_SCOPE ? KIND_SCOPE : KIND_FUNCTION,
                       record->label);
        return true;
    case EXACT_END:
    case EXACT_CUT:
        return end_interval(decoder, thread, record->type == EXACT_END);
    case EXACT_INSTANT:
        event = make_event(decoder, thread, KIND_INSTANT, record->label);
        builder_add_instant(process->builder, &event, now);
        return true;
    case EXACT_VALUE:
        event = make_event(decoder, thread, KIND_VALUE, record->label);
        builder_add_value(process->builder, &event, (int64_t)decoder->number, now);
        return true;
    case EXACT_LOST:
        builder_add_lost(counted_process_builder(process), 1);
        return true;
    case EXACT_THREAD_NAME:
        builder_name_thread(counted_process_builder(process), thread->total.thread, 0,
                            decoder->text->str);
        return true;
    case EXACT_THREAD_END:
        end_thread(decoder, thread);
        return true;
    case EXACT_ENTRY:
        decoder->has_entered = true;
        process->startup += thread->total.start = now;
        return true;
    case EXACT_UNKNOWN_INSTRUCTION:
        counted_process_invalidate(
            process,
            "got SIGILL for an instruction that Valgrind does not know (%s); build "
            "it without AVX-512 or -march=native, for -march=x86-64-v3 at most",
            decoder->text->str);
        return true;
    case EXACT_STACK_SWITCH:
        counted_process_invalidate(process,
                                   "switched stacks inside a function that -f selects, whose end "
                                   "is therefore unknown; leave such functions out with -x");
        return true;
    default:
        return false;
    }
}

static void replace(char **place, char *text)
{
    g_free(*place);
    *place = text;
}

/* Returns false for any other record than those that a process starts with. */
static bool take_introduction(struct counted_process *process, const struct exact_record *record,
                              const char *text)
{
    if (record->type == EXACT_COMMAND) {
        g_strfreev(process->arguments);
        process->arguments = g_strsplit(text, EXACT_ARGUMENT_SEPARATOR, 0);
    } else if (record->type == EXACT_CPU) {
        replace(&process->cpu_features, g_strdup(text));
    } else if (record->type == EXACT_VERSION) {
        replace(&process->counter_version, g_strdup(text));
    } else if (record->type == EXACT_PROGRAM) {
        process->program = program_name(text, process->arguments);
        process->id = (uint32_t)record->operand;
        process->is_forked = record->label;
    } else {
        return false;
    }
    return true;
}

static bool take(struct record_decoder *decoder, const struct exact_record *record)
{
    struct counted_process *process = decoder->process;
    const char *text = decoder->text->str;
    if (!process->program)
        return take_introduction(process, record, text);
    if (record->thread >= G_N_ELEMENTS(decoder->threads))
        return false;
    struct decoded_thread *thread = &decoder->threads[record->thread];
    struct scope_site *site;

    switch (record->type) {
    case EXACT_NUMBER:
        decoder->number = record->operand;
        return true;
    case EXACT_LABEL:
        labels_add_site(&decoder->labels, text);
        return true;
    case EXACT_COUNT:
        if (!(site = labels_site(&decoder->labels, record->label)))
            return false;
        site->is_count = true;
        site->total += record->operand;
        return true;
    case EXACT_THREAD_START:
        if (thread->open)
            return false;
        start_thread(decoder, thread, (uint32_t)record->operand);
        return true;
    case EXACT_SELECT:
        if (decoder->labels.function_filter)
            decoder->answer = function_filter_choose(decoder->labels.function_filter, text);
        return true;
    case EXACT_TIMER:
        process->warning = "the program set a kernel timer, and saw real time pass from then on";
        return true;
    case EXACT_INEXACT_ARITHMETIC:
        process->has_inexact_arithmetic = true;
        return true;
    case EXACT_EXEC:
    case EXACT_EXEC_FAILED:
        process->ending = record->type == EXACT_EXEC ? ENDING_EXEC : ENDING_UNSEEN;
        replace(&process->next_program, g_strdup(text));
        return true;
    case EXACT_EXIT:
    case EXACT_KILLED:
        process->ending = record->type == EXACT_EXIT ? ENDING_EXIT : ENDING_SIGNAL;
        process->status = (int)record->operand;
        return true;
    default:
        return take_event(decoder, thread, record);
    }
}

const GArray *record_decoder_read(struct record_decoder *decoder, struct exact_memory *memory)
{
    GString *text = decoder->text;
    uint64_t at = memory->read, written = memory->written;
    bool is_sound = written - at <= EXACT_RING_SIZE;
    for (at = is_sound ? at : written; at != written; at++) {
        const struct exact_record record = memory->ring[at % EXACT_RING_SIZE];
        if (record.type != EXACT_TEXT) {
            decoder->answer = NULL;
            is_sound &= take(decoder, &record);
            if (text->len)
                g_string_truncate(text, 0);
        } else if (text->len < LONGEST_TEXT) {
            g_string_append_len(text, (const char *)&record.operand,
                                (gssize)MIN(record.label, sizeof record.operand));
        }
    }
    memory->read = at;
    if (!is_sound && decoder->process->program)
        counted_process_invalidate(
            decoder->process, "wrote over the counter's memory; look for a wild pointer in it");
    return decoder->answer;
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

void record_decoder_finish(struct record_decoder *decoder, const struct exact_memory *memory)
{
    for (size_t i = 0; i < G_N_ELEMENTS(decoder->threads); i++) {
        struct decoded_thread *thread = &decoder->threads[i];
        if (thread->open) {
            uint64_t last = memory->instructions[i];
            thread->total.end = MAX(thread->total.end, last);
            end_thread(decoder, thread);
        }
    }
    record_counts(decoder);
    labels_finish(&decoder->labels);
    g_hash_table_unref(decoder->thread_ids);
    g_string_free(decoder->text, TRUE);
    g_free(decoder);
}
