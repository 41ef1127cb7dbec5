/* Writes the trailer from a side file, the same way at a clean close and after a crash. */
#include "recorder/trailer.h"

#include "recorder/head.h"

struct trailer {
    const struct mmrec_side_view *view;
    const struct mmrec_vocabulary *words;
    const struct mmrec_sink *sink;
    uint64_t offset;
    uint64_t shared_time;
    uint64_t lost;
    int error;
    size_t filled;
    unsigned char page[MM_PAGE_HEADER_SIZE + MMREC_BLOCK_SIZE];
};

static void end_page(struct trailer *trailer, enum mm_stream stream)
{
    if (trailer->filled && !trailer->error) {
        size_t size = MM_PAGE_HEADER_SIZE + trailer->filled;
        mmrec_page_header_encode(trailer->page, stream, trailer->filled);
        trailer->error =
            trailer->sink->write(trailer->sink->context, trailer->page, size, trailer->offset);
        trailer->offset += size;
    }
    trailer->filled = 0;
}

static void add(struct trailer *trailer, enum mm_stream stream, const void *bytes, size_t size)
{
    if (trailer->filled + size > MMREC_BLOCK_SIZE)
        end_page(trailer, stream);
    memcpy(trailer->page + MM_PAGE_HEADER_SIZE + trailer->filled, bytes, size);
    trailer->filled += size;
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static int find_last_time(void *context, const struct mmrec_side_lane *lane)
{
    uint64_t *time = context;
    *time = later(*time, atomic_load(&lane->last_time));
    return 0;
}

/* Returns the last time among them. */
static uint64_t add_deferred(struct trailer *trailer, const struct mmrec_side_lane *lane)
{
    uint64_t time = 0;
    size_t size = atomic_load(&lane->deferred_size);
    for (size_t at = 0; at < size && at < sizeof lane->deferred; at += MMREC_EVENT_SIZE) {
        struct mmrec_raw_event event = mmrec_event_decode(lane->deferred + at);
        if (!event.kind)
            continue;
        add(trailer, MM_STREAM_EVENTS, lane->deferred + at, MMREC_EVENT_SIZE);
        if (event.b != MM_INTEGER_MARK)
            time = later(time, event.b == MM_INSTANT_MARK ? event.a : event.b);
    }
    return time;
}

/* A scope's event is stored before its frame is popped, and the writer may have died between. */
static bool has_ended(const struct mmrec_side_frame *frame, const unsigned char *last_event)
{
    if (!last_event)
        return false;
    struct mmrec_raw_event event = mmrec_event_decode(last_event);
    return event.id == atomic_load(&frame->id) && event.a == atomic_load(&frame->start) &&
           event.b <= MM_LAST_TIME;
}

static int add_lane(void *context, const struct mmrec_side_lane *lane)
{
    struct trailer *trailer = context;
    uint64_t end = later(add_deferred(trailer, lane), trailer->shared_time);
    end = later(end, atomic_load(&lane->last_time));

    uint32_t depth = atomic_load(&lane->depth);
    if (depth > MMREC_MOST_FRAMES) {
        trailer->lost += depth - MMREC_MOST_FRAMES;
        depth = MMREC_MOST_FRAMES;
    } else if (depth &&
               has_ended(&lane->frames[depth - 1], mmrec_side_last_event(trailer->view, lane))) {
        depth--;
    }
    while (depth--) {
        uint64_t start = atomic_load(&lane->frames[depth].start);
        end = later(end, start);
        if (end > MM_LAST_TIME) {
            trailer->lost++;
            continue;
        }
        struct mmrec_group group = {0};
        mmrec_group_add_unfinished(&group, trailer->words, trailer->words->ids[MMREC_WORD_SCOPE],
                                   atomic_load(&lane->frames[depth].id), atomic_load(&lane->thread),
                                   start, end);
        add(trailer, MM_STREAM_EVENTS, group.bytes, group.size);
    }
    return trailer->error;
}

struct count_totals {
    uint32_t slots;
    uint64_t totals[MMREC_MOST_COUNTS];
};

static int sum_counts(void *context, const struct mmrec_side_lane *lane)
{
    struct count_totals *counts = context;
    for (uint32_t slot = 0; slot < counts->slots; slot++)
        counts->totals[slot] += atomic_load(&lane->counts[slot]);
    return 0;
}

static int add_counts(struct trailer *trailer)
{
    const struct mmrec_side_header *header = trailer->view->header;
    uint32_t slots = atomic_load(&header->count_slots);
    struct count_totals counts = {.slots = slots < MMREC_MOST_COUNTS ? slots : MMREC_MOST_COUNTS};
    int error = mmrec_side_visit_lanes(trailer->view, sum_counts, &counts);
    for (uint32_t slot = 0; slot < counts.slots; slot++) {
        uint64_t label = atomic_load(&header->count_labels[slot]);
        if (!label)
            continue;
        struct mmrec_group group = {0};
        mmrec_group_add_integer(&group, trailer->words, trailer->words->ids[MMREC_WORD_COUNT],
                                label, header->process_id, counts.totals[slot]);
        add(trailer, MM_STREAM_EVENTS, group.bytes, group.size);
    }
    return error;
}

/* The index entry comes last: a profile cut anywhere before it is still called incomplete. */
static void add_metadata(struct trailer *trailer, const struct mmrec_ending *ending)
{
    unsigned char text[MMREC_METADATA_SIZE];
    size_t size = mmrec_metadata_encode(text, trailer->view->header, trailer->lost, ending->complete);
    add(trailer, MM_STREAM_STRINGS, text, size);
    end_page(trailer, MM_STREAM_STRINGS);

    unsigned char entry[MMREC_INDEX_ENTRY_SIZE];
    mmrec_put64(entry, MM_METADATA_ID);
    mmrec_put64(entry + sizeof(uint64_t), mmrec_frontier_strings(ending->frontier));
    add(trailer, MM_STREAM_INDEX, entry, sizeof entry);
    end_page(trailer, MM_STREAM_INDEX);
}

int64_t mmrec_trailer_write(const struct mmrec_side_view *view, const struct mmrec_ending *ending,
                            const struct mmrec_sink *sink)
{
    struct trailer trailer = {
        .view = view,
        .words = &view->header->words,
        .sink = sink,
        .offset = mmrec_frontier_file(ending->frontier),
        .shared_time = ending->time,
        .lost = atomic_load(&view->header->lost),
    };
    int error = 0;
    if (atomic_load(&view->header->facts) & MMREC_FACT_SHARED_CLOCK)
        error = mmrec_side_visit_lanes(view, find_last_time, &trailer.shared_time);
    if (!error)
        error = mmrec_side_visit_lanes(view, add_lane, &trailer);
    if (!error)
        error = add_counts(&trailer);
    if (error)
        return error;
    end_page(&trailer, MM_STREAM_EVENTS);
    add_metadata(&trailer, ending);
    return trailer.error ? trailer.error : (int64_t)trailer.offset;
}
