#include "recorder/store/trailer.h"

#include <errno.h>

#include "recorder/os/system.h"
#include "recorder/store/head.h"

struct unfinished_scope {
    uint64_t id;
    uint64_t start;
};

/* Too large for the stack of a signal handler that calls exit(). */
struct trailer_events {
    struct mmrec_trailer *trailer;
    const struct mmrec_vocabulary *words;
    uint64_t shared_time;
    uint32_t count_slots;
    int error;
    size_t filled;
    unsigned char page[MM_PAGE_HEADER_SIZE + MMREC_BLOCK_SIZE];
    struct unfinished_scope scopes[MMREC_MOST_FRAMES];
    uint64_t totals[MMREC_MOST_COUNTS];
};

static int write_page(struct mmrec_trailer *trailer, enum mm_stream stream, unsigned char *page,
                      size_t payload)
{
    uint64_t offset = trailer->offset;
    trailer->offset += MM_PAGE_HEADER_SIZE + payload;
    mmrec_page_header_encode(page, stream, payload);
    return trailer->sink.write(trailer->sink.context, page, MM_PAGE_HEADER_SIZE + payload, offset);
}

static void end_page(struct trailer_events *pending)
{
    if (pending->filled && !pending->error)
        pending->error =
            write_page(pending->trailer, MM_STREAM_EVENTS, pending->page, pending->filled);
    pending->filled = 0;
}

static void add(struct trailer_events *pending, const void *events, size_t size)
{
    if (pending->filled + size > MMREC_BLOCK_SIZE)
        end_page(pending);
    memcpy(pending->page + MM_PAGE_HEADER_SIZE + pending->filled, events, size);
    pending->filled += size;
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static int find_last_time(void *context, const struct mmrec_side_lane *lane)
{
    uint64_t *time = context;
    uint32_t depth = atomic_load(&lane->depth);
    *time = later(*time, atomic_load(&lane->last_time));
    if (depth - 1 < MMREC_MOST_FRAMES)
        *time = later(*time, atomic_load(&lane->frames[depth - 1].start));
    return 0;
}

/* Returns the last time among them. */
static uint64_t add_deferred(struct trailer_events *pending, const struct mmrec_side_lane *lane)
{
    uint64_t time = 0;
    size_t size = atomic_load(&lane->deferred_size);
    for (size_t at = 0; at < size && at < sizeof lane->deferred; at += MMREC_EVENT_SIZE) {
        struct mmrec_raw_event event = mmrec_event_decode(lane->deferred + at);
        if (!event.kind)
            continue;
        add(pending, lane->deferred + at, MMREC_EVENT_SIZE);
        if (event.b != MM_INTEGER_MARK)
            time = later(time, event.b == MM_INSTANT_MARK ? event.a : event.b);
    }
    return time;
}

/* Copies a lane's stack, as far as a running writer leaves it alone, and returns the depth. */
static uint32_t copy_stack(struct trailer_events *pending, const struct mmrec_side_lane *lane)
{
    uint32_t open = atomic_load(&lane->depth), depth = 0;
    if (open > MMREC_MOST_FRAMES)
        pending->trailer->lost += open - MMREC_MOST_FRAMES;
    for (uint64_t outer_start = 0; depth < open && depth < MMREC_MOST_FRAMES; depth++) {
        const struct mmrec_side_frame *frame = &lane->frames[depth];
        uint64_t start = atomic_load(&frame->start);
        pending->scopes[depth] = (struct unfinished_scope){atomic_load(&frame->id), start};
        if (start < outer_start || start != atomic_load(&frame->start))
            break;
        outer_start = start;
    }
    if (depth &&
        mmrec_event_ends_scope(mmrec_side_last_event(pending->trailer->view, lane),
                               pending->scopes[depth - 1].id, pending->scopes[depth - 1].start))
        depth--;
    return depth;
}

static int add_lane(void *context, const struct mmrec_side_lane *lane)
{
    struct trailer_events *pending = context;
    for (uint32_t slot = 0; slot < pending->count_slots; slot++)
        pending->totals[slot] += atomic_load(&lane->counts[slot]);

    uint64_t end = later(add_deferred(pending, lane), pending->shared_time);
    end = later(end, atomic_load(&lane->last_time));
    for (uint32_t depth = copy_stack(pending, lane); depth--;) {
        struct unfinished_scope scope = pending->scopes[depth];
        end = later(end, scope.start);
        if (end > MM_LAST_TIME) {
            pending->trailer->lost++;
            continue;
        }
        struct mmrec_group group = {0};
        mmrec_group_add_unfinished(&group, pending->words, pending->words->ids[MMREC_WORD_SCOPE],
                                   scope.id, atomic_load(&lane->thread), scope.start, end);
        add(pending, group.bytes, group.size);
    }
    return pending->error;
}

static void add_counts(struct trailer_events *pending, const struct mmrec_side_header *header)
{
    for (uint32_t slot = 0; slot < pending->count_slots; slot++) {
        uint64_t label = atomic_load(&header->count_labels[slot]);
        if (!label)
            continue;
        struct mmrec_group group = {0};
        mmrec_group_add_integer(&group, pending->words, pending->words->ids[MMREC_WORD_COUNT],
                                label, header->process_id, pending->totals[slot]);
        add(pending, group.bytes, group.size);
    }
}

int mmrec_trailer_write_events(struct mmrec_trailer *trailer, uint64_t time)
{
    const struct mmrec_side_header *header = trailer->view->header;
    struct trailer_events *pending = mmrec_system_map(sizeof *pending);
    if (!pending)
        return -ENOMEM;
    uint32_t slots = atomic_load(&header->count_slots);
    trailer->description = atomic_load(&header->description);
    pending->trailer = trailer;
    pending->words = &header->words;
    pending->shared_time = time;
    pending->count_slots = slots < MMREC_MOST_COUNTS ? slots : MMREC_MOST_COUNTS;

    int error = 0;
    if (atomic_load(&header->facts) & MMREC_FACT_SHARED_CLOCK)
        error = mmrec_side_visit_lanes(trailer->view, find_last_time, &pending->shared_time);
    if (!error)
        error = mmrec_side_visit_lanes(trailer->view, add_lane, pending);
    if (!error) {
        add_counts(pending, header);
        end_page(pending);
        error = pending->error;
    }
    mmrec_system_unmap(pending, sizeof *pending);
    return error;
}

int mmrec_trailer_write_metadata(struct mmrec_trailer *trailer, mmrec_frontier frontier,
                                 bool complete)
{
    const struct mmrec_side_header *header = trailer->view->header;
    unsigned char page[MM_PAGE_HEADER_SIZE + MMREC_METADATA_SIZE];
    unsigned char *payload = page + MM_PAGE_HEADER_SIZE;
    struct mmrec_verdict verdict = {trailer->description,
                                    atomic_load(&header->lost) + trailer->lost, complete};
    int error = write_page(trailer, MM_STREAM_STRINGS, page,
                           mmrec_metadata_encode(payload, header, &verdict));
    /* The index entry comes last: a profile cut anywhere before it is still called incomplete. */
    mmrec_put64(payload, MM_METADATA_ID);
    mmrec_put64(payload + sizeof(uint64_t), mmrec_frontier_strings(frontier));
    return error ? error : write_page(trailer, MM_STREAM_INDEX, page, MMREC_INDEX_ENTRY_SIZE);
}
