#include "decoder/mm/events.h"

#include "decoder/model/rustc.h"

struct record {
    uint64_t kind_id;
    uint64_t event_id;
    uint32_t thread_id;
    uint64_t first;
    uint64_t second;
};

/* What the records just before an event say about it. */
struct qualifiers {
    uint64_t position; /* of the record that they qualify */
    uint32_t thread_id;
    bool has_time;
    bool is_unfinished;
    bool continues;
    bool is_summed;
    bool has_count;
    uint32_t count;
    uint64_t time;
    uint64_t high_bits;
    uint64_t earlier;
};

void mm_events_init(struct mm_events *events, struct mm_file *file, struct mm_labels *labels)
{
    events->file = file;
    events->labels = labels;
    events->record_size = 2 * file->word_size + MM_RECORD_TAIL_SIZE;
    events->total = mm_file_count_records(file, MM_STREAM_EVENTS, events->record_size);
    events->name_positions = g_array_new(false, true, sizeof(uint64_t));
}

void mm_events_finish(struct mm_events *events)
{
    if (events->name_positions)
        g_array_unref(events->name_positions);
    mm_stacks_destroy(events->stacks);
}

struct mm_stacks *mm_events_stacks(struct mm_events *events)
{
    if (!events->stacks)
        events->stacks = mm_stacks_create(events->labels);
    return events->stacks;
}

static inline struct record parse_record(const uint8_t *bytes, size_t word_size)
{
    const uint8_t *tail = bytes + 2 * word_size;
    uint64_t high_halves = mm_load_u32(tail + 12);
    return (struct record){
        .kind_id = mm_load_word(bytes, word_size),
        .event_id = mm_load_word(bytes + word_size, word_size),
        .thread_id = mm_load_u32(tail),
        .first = mm_load_u32(tail + 4) | (high_halves >> 16) << 32,
        .second = mm_load_u32(tail + 8) | (high_halves & 0xFFFF) << 32,
    };
}

static enum mm_role role_of(const char *name)
{
    static const char *const names[] = {
        [MM_ROLE_THREAD_NAME] = MM_KIND_THREAD_NAME,
        [MM_ROLE_TIME] = MM_KIND_TIME,
        [MM_ROLE_HIGH_BITS] = MM_KIND_HIGH_BITS,
        [MM_ROLE_UNFINISHED] = MM_KIND_UNFINISHED,
        [MM_ROLE_CONTINUES] = MM_KIND_CONTINUES,
        [MM_ROLE_EARLIER] = MM_KIND_EARLIER,
        [MM_ROLE_SAMPLE_COUNT] = MM_KIND_SAMPLE_COUNT,
        [MM_ROLE_SUMMED] = MM_KIND_SUMMED,
        [MM_ROLE_DETAIL_START] = MM_KIND_DETAIL_START,
        [MM_ROLE_SAMPLE] = MM_KIND_SAMPLE,
        [MM_ROLE_WAIT] = MM_KIND_WAIT,
        [MM_ROLE_THREAD_TOTAL] = MM_KIND_THREAD_TOTAL,
        [MM_ROLE_CONTEXT] = MM_KIND_CONTEXT,
        [MM_ROLE_MERGED_COUNTS] = MM_KIND_MERGED_COUNTS,
        [MM_ROLE_MERGED_STACK] = MM_KIND_MERGED_STACK,
        [MM_ROLE_FUNCTION_TOTAL] = MM_KIND_FUNCTION_TOTAL,
    };
    if (!g_str_has_prefix(name, MM_KIND_PREFIX))
        return MM_ROLE_ORDINARY;
    for (size_t role = 0; role < G_N_ELEMENTS(names); role++)
        if (g_strcmp0(name, names[role]) == 0)
            return (enum mm_role)role;
    return MM_ROLE_IGNORED;
}

static inline bool is_counted_stack(enum mm_role role)
{
    return role >= MM_ROLE_SAMPLE;
}

static void resolve_kind(struct mm_events *events, uint64_t id, struct mm_recent_kind *recent)
{
    struct mm_strings *strings = events->labels->strings;
    *recent = (struct mm_recent_kind){.id = id, .role = MM_ROLE_IGNORED};
    if (!mm_strings_expand_name(strings, id, MM_EXPAND_ALL))
        return;
    const char *name = strings->text->str;
    recent->role = role_of(name);
    const bool is_exact = recent->role >= MM_ROLE_CONTEXT;
    if (is_counted_stack(recent->role) &&
        events->file->profile->cost_source == (is_exact ? COSTS_OF_FUNCTIONS : COSTS_OF_SAMPLES))
        name = is_exact ? "Context" : recent->role == MM_ROLE_WAIT ? "Wait" : "Sample";
    else if (is_counted_stack(recent->role))
        recent->role = MM_ROLE_IGNORED;
    if (recent->role != MM_ROLE_ORDINARY && !is_counted_stack(recent->role))
        return;
    const struct kind *known = rustc_find_kind(name);
    const struct kind plain = {
        .name = name,
        .is_overhead = strcmp(name, MM_KIND_OVERHEAD) == 0,
        .value_meaning = strcmp(name, MM_KIND_COUNT) == 0 ? VALUE_AMOUNT : VALUE_LEVEL,
    };
    struct catalog *catalog = events->file->profile->catalog;
    const uint32_t count = catalog->kinds->len;
    recent->kind = catalog_intern_kind(catalog, known ? known : &plain);
    if (recent->kind == count)
        mm_strings_note_kept(strings);
}

/* Two slots to a hash, so that two busy kinds never push each other out. */
static inline const struct mm_recent_kind *find_kind(struct mm_events *events, uint64_t id,
                                                     bool is_prefetch)
{
    struct mm_recent_kind *pair =
        &events->recent_kinds[2 * hash_to_bits(id, MM_RECENT_KIND_BITS - 1)];
    if (G_LIKELY(pair[0].id == id && pair[0].role != MM_ROLE_UNRESOLVED))
        return &pair[0];
    if (pair[1].id == id && pair[1].role != MM_ROLE_UNRESOLVED)
        return &pair[1];
    if (is_prefetch)
        return NULL;
    pair[1] = pair[0];
    resolve_kind(events, id, &pair[0]);
    return &pair[0];
}

/* The last name in the stream wins, whichever way it is read. */
static void name_thread(struct mm_events *events, const struct record *record, uint64_t position)
{
    struct profile *profile = events->file->profile;
    struct mm_strings *strings = events->labels->strings;
    uint32_t thread = profile_intern_thread(profile, record->thread_id);
    if (thread >= events->name_positions->len)
        g_array_set_size(events->name_positions, thread + 1);
    uint64_t *named_at = &g_array_index(events->name_positions, uint64_t, thread);
    if (position < *named_at || !mm_strings_expand_name(strings, record->event_id, MM_EXPAND_LABEL))
        return;
    *named_at = position + 1;
    mm_strings_note_kept(strings);
    profile_thread(profile, thread)->name =
        strings->text->len ? profile_keep(profile, strings->text->str) : NULL;
}

/* A batch also reads the last records of the one before, where a total may lack its time. */
static void take_thread_total(struct profile *profile, const struct record *record,
                              uint64_t position, const struct qualifiers *qualifiers)
{
    if (qualifiers->position != position || qualifiers->thread_id != record->thread_id ||
        !qualifiers->has_time || record->second != MM_INTEGER_MARK ||
        profile->choice.ignores_thread_totals)
        return;
    struct thread *thread =
        profile_thread(profile, profile_intern_thread(profile, record->thread_id));
    thread->start = thread->has_total ? MIN(thread->start, qualifiers->time) : qualifiers->time;
    thread->end = MAX(thread->end, qualifiers->time + record->first);
    thread->has_total = true;
}

static void take_recorder_fact(struct mm_events *events, enum mm_role role, const uint8_t *bytes,
                               uint64_t position, struct qualifiers *qualifiers)
{
    const struct record record = parse_record(bytes, events->file->word_size);
    if (role == MM_ROLE_THREAD_NAME)
        name_thread(events, &record, position);
    if (role == MM_ROLE_THREAD_TOTAL)
        take_thread_total(events->file->profile, &record, position, qualifiers);
    if (role == MM_ROLE_DETAIL_START) {
        struct profile *profile = events->file->profile;
        profile_thread(profile, profile_intern_thread(profile, record.thread_id))->detail_start =
            record.first;
    }
    if ((role < MM_ROLE_TIME || role > MM_ROLE_SUMMED) && role != MM_ROLE_EARLIER)
        return;
    if (qualifiers->position != position || qualifiers->thread_id != record.thread_id)
        *qualifiers = (struct qualifiers){.thread_id = record.thread_id};
    qualifiers->position = position + 1;
    if (role == MM_ROLE_TIME) {
        qualifiers->has_time = true;
        qualifiers->time = record.first;
    } else if (role == MM_ROLE_HIGH_BITS) {
        qualifiers->high_bits = record.first << 48;
    } else if (role == MM_ROLE_SAMPLE_COUNT) {
        qualifiers->has_count = true;
        qualifiers->count = (uint32_t)MIN(record.first, UINT32_MAX);
    } else if (role == MM_ROLE_SUMMED) {
        qualifiers->is_summed = true;
    } else if (role == MM_ROLE_CONTINUES) {
        qualifiers->continues = true;
    } else if (role == MM_ROLE_EARLIER) {
        qualifiers->earlier = record.first;
    } else {
        qualifiers->is_unfinished = true;
    }
}

static void qualify(struct profile *profile, struct event *event,
                    const struct qualifiers *qualifiers)
{
    event->is_unfinished = qualifiers->is_unfinished && event->type == EVENT_INTERVAL;
    event->continues = qualifiers->continues && event->type == EVENT_INTERVAL;
    event->is_summed = qualifiers->is_summed;
    if (qualifiers->earlier && event->type == EVENT_INTERVAL)
        profile_note_earlier_part(profile, event, qualifiers->earlier);
    if (event->type == EVENT_VALUE) {
        event->value = (int64_t)((uint64_t)event->value | qualifiers->high_bits);
        event->start = qualifiers->time;
        event->is_untimed = !qualifiers->has_time;
    }
}

static inline void fill_event(struct event *event, const struct record *record, uint64_t first_mark)
{
    event->type = EVENT_INTERVAL;
    event->is_untimed = false;
    event->marks = 0;
    event->is_wait = false;
    event->start = record->first;
    event->end = record->second;
    event->detail = record->event_id;
    if (record->second < first_mark)
        return;
    if (record->second == MM_INSTANT_MARK) {
        event->type = EVENT_INSTANT;
        event->end = record->first;
    } else {
        event->type = EVENT_VALUE;
        event->is_untimed = true;
        event->start = 0;
        event->value = (int64_t)record->first;
    }
}

/* Makes an event of a sample, a wait or a record of exact counts. False if the chosen costs leave
 * it out. */
static bool take_counted_stack(struct mm_events *events, const struct mm_recent_kind *kind,
                               const uint8_t *bytes, uint64_t position,
                               const struct qualifiers *latest, struct event *event)
{
    static const struct qualifiers none;
    struct profile *profile = events->file->profile;
    const struct record record = parse_record(bytes, events->file->word_size);
    const struct qualifiers *qualifiers =
        latest->position == position && latest->thread_id == record.thread_id ? latest : &none;
    if (kind->role >= MM_ROLE_CONTEXT) {
        *event = (struct event){.weight = record.first | qualifiers->high_bits,
                                .detail = record.event_id,
                                .label = kind->role,
                                .kind = kind->kind,
                                .thread = profile_intern_thread(profile, record.thread_id),
                                .type = EVENT_FIGURE,
                                .is_untimed = true};
        return record.second == MM_INTEGER_MARK;
    }
    const bool is_wait = kind->role == MM_ROLE_WAIT;
    const uint32_t count = qualifiers->has_count ? qualifiers->count : 1;
    const bool weighs_count = profile->choice.counts_samples && !is_wait;
    if (record.second != MM_INTEGER_MARK || (weighs_count && count == 0))
        return false;
    const uint32_t stack = mm_stacks_find(mm_events_stacks(events), record.event_id);
    *event = (struct event){
        .start = qualifiers->time,
        .weight = weighs_count ? count : record.first | qualifiers->high_bits,
        .stack = stack,
        .count = count,
        .label = profile_stack_entry(profile, stack)->label,
        .kind = kind->kind,
        .thread = profile_intern_thread(profile, record.thread_id),
        .type = EVENT_SAMPLE,
        .is_untimed = !qualifiers->has_time,
        .is_wait = is_wait,
    };
    if (is_wait && !profile->choice.uses_waits) {
        event->type = EVENT_INTERVAL;
        event->end = event->start + MIN(event->weight, MM_LAST_TIME);
    }
    return true;
}

/* The records just before a slice belong to another batch, but may qualify its first event. */
static uint64_t first_to_read(struct mm_slice slice)
{
    return slice.first - MIN(slice.first, MM_QUALIFIER_LIMIT);
}

/* Inlined for each word size, and for the main and the prefetch thread. */
__attribute__((always_inline)) static inline bool decode(struct mm_events *events, size_t word_size,
                                                         bool is_prefetch, struct mm_slice slice,
                                                         const struct mm_records *records,
                                                         struct mm_batch *batch)
{
    const uint64_t first_mark = events->file->version > 7 ? MM_INTEGER_MARK : MM_INSTANT_MARK;
    const size_t record_size = 2 * word_size + MM_RECORD_TAIL_SIZE;
    struct profile *profile = events->file->profile;
    struct mm_labels *labels = events->labels;
    struct qualifiers qualifiers = {.position = UINT64_MAX};
    uint32_t thread = 0;
    uint64_t thread_id = UINT64_MAX;
    bool lacks_labels = false;
    const uint64_t from = first_to_read(slice);
    struct event *event = batch->events;
    const uint8_t *bytes = records->bytes;
    const uint8_t *bytes_end = bytes + (slice.end - from) * record_size;

    while (bytes < bytes_end) {
        const uint64_t here = from + (size_t)(bytes - records->bytes) / record_size;
        struct record record = parse_record(bytes, word_size);
        const struct mm_recent_kind *kind = find_kind(events, record.kind_id, is_prefetch);
        if (is_prefetch &&
            (!kind || kind->role == MM_ROLE_THREAD_NAME || kind->role >= MM_ROLE_THREAD_TOTAL))
            return false;
        if (kind->role != MM_ROLE_ORDINARY || here < slice.first) {
            if (is_counted_stack(kind->role) && here >= slice.first)
                event += take_counted_stack(events, kind, bytes, here, &qualifiers, event);
            else
                take_recorder_fact(events, kind->role, bytes, here, &qualifiers);
            bytes += record_size;
            continue;
        }
        if (record.thread_id != thread_id) {
            if (!is_prefetch)
                thread = profile_intern_thread(profile, record.thread_id);
            else if (!profile_find_thread(profile, record.thread_id, &thread))
                return false;
        }
        thread_id = record.thread_id;

        /* Events come in runs of one kind and thread, which need none of the above again. */
        struct event *run = event;
        const uint64_t kind_id = record.kind_id;
        const uint32_t kind_number = kind->kind;
        do {
            event->kind = kind_number;
            event->thread = thread;
            event->label = is_prefetch ? mm_labels_peek(labels, record.event_id)
                                       : mm_labels_find(labels, record.event_id);
            lacks_labels |= is_prefetch && event->label == MM_NO_LABEL;
            fill_event(event++, &record, first_mark);
            bytes += record_size;
            if (bytes == bytes_end)
                break;
            record = parse_record(bytes, word_size);
        } while (record.kind_id == kind_id && record.thread_id == thread_id);
        if (qualifiers.position == here && qualifiers.thread_id == thread_id)
            qualify(profile, run, &qualifiers);
        for (; G_UNLIKELY(kind_id < events->summed_below) && run < event; run++)
            run->is_summed = true;
    }
    batch->count = (size_t)(event - batch->events);
    batch->lacks_labels = lacks_labels;
    return true;
}

__attribute__((always_inline)) static inline bool load(struct mm_events *events, bool is_prefetch,
                                                       struct mm_slice slice,
                                                       struct mm_records *records,
                                                       struct mm_batch *batch)
{
    const struct mm_file *file = events->file;
    const uint64_t from = first_to_read(slice);
    if (!mm_file_try_read(file, MM_STREAM_EVENTS, MM_HEADER_SIZE + from * events->record_size,
                          records->bytes, (size_t)(slice.end - from) * events->record_size,
                          is_prefetch ? NULL : &file->profile->error))
        return false;
    return file->word_size == sizeof(uint64_t)
               ? decode(events, sizeof(uint64_t), is_prefetch, slice, records, batch)
               : decode(events, sizeof(uint32_t), is_prefetch, slice, records, batch);
}

bool mm_events_decode(struct mm_events *events, struct mm_slice slice, struct mm_records *records,
                      struct mm_batch *batch)
{
    return load(events, false, slice, records, batch);
}

bool mm_events_try_decode(struct mm_events *events, struct mm_slice slice,
                          struct mm_records *records, struct mm_batch *batch)
{
    return load(events, true, slice, records, batch);
}

void mm_events_add_labels(struct mm_events *events, struct mm_batch *batch)
{
    for (size_t i = 0; batch->lacks_labels && i < batch->count; i++)
        if (batch->events[i].label == MM_NO_LABEL)
            batch->events[i].label = mm_labels_find(events->labels, batch->events[i].detail);
}
