/* Turns a flight recorder's ring into events of the profile. Its threads may be running, so it
 * first copies each lane: the open scopes, and then the chunks from the newest back, until one has
 * been overwritten. */
#include <errno.h>

#include "counters/clock.h"
#include "recorder/os/system.h"
#include "recorder/store/trailer_pages.h"

enum {
    MOST_ATTEMPTS = 100
};

struct chunk_copy {
    uint64_t first;
    uint64_t epoch;
    size_t filled;
    unsigned char bytes[];
};

/* Its chunks follow it, the newest first. */
struct lane_copy {
    uint64_t summing;
    uint64_t emitted;
    size_t chunk_count;
    struct mmrec_open_scopes scopes;
};

struct copying {
    const struct mmrec_side_view *view;
    struct mmrec_ring_copy *copy;
};

static struct chunk_copy *chunk_of(const struct mmrec_ring_copy *copy, struct lane_copy *lane,
                                   size_t index)
{
    return (void *)((unsigned char *)(lane + 1) + index * copy->chunk_size);
}

/* A `serial` of 0 accepts any. Returns the chunk's, or 0 if the lane has lost the chunk. */
static uint64_t copy_chunk(const struct copying *job, uint64_t owner, uint64_t serial,
                           uint64_t *offset, struct chunk_copy *to)
{
    const struct mmrec_side_view *view = job->view;
    const struct mmrec_ring_copy *copy = job->copy;
    const struct mmrec_side_chunk *chunk = mmrec_side_locate(view, *offset, copy->chunk_size);
    uint64_t found = chunk && *offset ? mmrec_side_read(view, &chunk->serial) : 0;
    if (!found || (serial && found != serial) || mmrec_side_read(view, &chunk->owner) != owner)
        return 0;
    *offset = mmrec_side_read(view, &chunk->previous);
    to->first = mmrec_side_read(view, &chunk->first);
    to->epoch = mmrec_side_read(view, &chunk->epoch);
    to->filled = (size_t)mmrec_smaller(mmrec_side_read(view, &chunk->filled),
                                       copy->chunk_size - sizeof *chunk);
    memcpy(to->bytes, chunk->bytes, to->filled);
    mmrec_system_order_loads(); /* the copy, before the check that it was of this chunk */
    return mmrec_side_read(view, &chunk->serial) == found &&
                   mmrec_side_read(view, &chunk->owner) == owner
               ? found
               : 0;
}

static int copy_lane(void *context, const struct mmrec_side_lane *side)
{
    const struct copying *job = context;
    struct mmrec_ring_copy *copy = job->copy;
    const struct mmrec_side_view *view = job->view;
    const struct mmrec_side_summing *summing = mmrec_side_find_summing(view, side);
    struct lane_copy *lane = (void *)(copy->bytes + copy->filled);
    if (!summing)
        return side->summing ? -EBADMSG : 0;
    if (copy->size - copy->filled < sizeof *lane)
        return -EBADMSG;
    copy->filled += sizeof *lane;
    lane->chunk_count = 0;
    size_t room = (copy->size - copy->filled) / copy->chunk_size;
    uint64_t owner = lane->summing = (uint64_t)((const unsigned char *)summing - view->bytes);
    for (int attempt = 0; !lane->chunk_count && attempt < MOST_ATTEMPTS; attempt++) {
        mmrec_open_scopes_copy(&lane->scopes, view, side);
        lane->emitted = mmrec_side_read(view, &summing->emitted);
        uint64_t offset = mmrec_side_read(view, &summing->chunk), serial = 0;
        while (lane->chunk_count < room &&
               (serial = copy_chunk(job, owner, serial, &offset,
                                    chunk_of(copy, lane, lane->chunk_count)))) {
            lane->chunk_count++;
            if (!--serial)
                break;
        }
    }
    copy->filled += lane->chunk_count * copy->chunk_size;
    return 0;
}

int mmrec_ring_copy_init(struct mmrec_ring_copy *copy, const struct mmrec_side_view *view,
                         uint64_t now)
{
    *copy = (struct mmrec_ring_copy){0};
    const struct mmrec_side_ring *ring = mmrec_side_locate(view, view->header->ring, sizeof *ring);
    uint64_t chunk_size = ring ? mmrec_side_read(view, &ring->chunk_size) : 0;
    if (chunk_size < MMREC_SMALLEST_CHUNK || chunk_size > MMREC_LARGEST_CHUNK ||
        chunk_size % MMREC_BLOCK_SIZE)
        return -EBADMSG;
    /* No copy is larger than what it is of. */
    *copy = (struct mmrec_ring_copy){mmrec_system_map(view->size), view->size, 0,
                                     (size_t)chunk_size, now};
    int error = copy->bytes ? mmrec_side_find_last_time(view, &copy->time) : -ENOMEM;
    return error ? error : mmrec_side_visit_lanes(view, copy_lane, &(struct copying){view, copy});
}

void mmrec_ring_copy_finish(struct mmrec_ring_copy *copy)
{
    mmrec_system_unmap(copy->bytes, copy->size);
    *copy = (struct mmrec_ring_copy){0};
}

/* Writing */

struct lane_writer {
    struct mmrec_trailer_pages *pages;
    struct mmrec_open_scopes *scopes;
    uint64_t reported;
    uint64_t position; /* among the lane's events */
    uint64_t written;
    uint64_t end;
    struct mmrec_group group; /* the qualifiers so far */
    uint64_t group_time;
    bool is_past_period; /* `position` then stays at the next period's first event */
};

/* The scopes were copied first, so some may have ended since. */
static void drop_ended_scopes(struct lane_writer *writer, uint64_t epoch, uint64_t start,
                              uint64_t end)
{
    struct mmrec_open_scopes *scopes = writer->scopes;
    for (; scopes->depth && end >= scopes->last_time; scopes->depth--) {
        uint64_t open = mmrec_larger(scopes->frames[scopes->depth - 1].start, epoch);
        if (open != start && (open < start || open >= end))
            break;
    }
}

static uint64_t shift(const struct mmrec_trailer_pages *pages, uint64_t time)
{
    return mmrec_smaller(mmrec_trailer_shift(pages, time), MM_LAST_TIME);
}

static void add_detail_start(struct lane_writer *writer, uint32_t thread, uint64_t time)
{
    uint64_t kind =
        mmrec_trailer_add_string(writer->pages, MM_KIND_DETAIL_START, strlen(MM_KIND_DETAIL_START));
    unsigned char record[MMREC_EVENT_SIZE];
    mmrec_event_encode(record, kind, kind, thread, shift(writer->pages, time), MM_INSTANT_MARK);
    mmrec_trailer_add_events(writer->pages, record, sizeof record);
}

/* An interval that ends in the next period may have been open at the end of this one. */
static void add_open_part(struct lane_writer *writer, const unsigned char *record, uint64_t epoch,
                          size_t text_length)
{
    struct mmrec_trailer_pages *pages = writer->pages;
    struct mmrec_raw_event event = mmrec_event_decode(record);
    writer->group.size = 0;
    event.a += epoch;
    if (event.b > MM_LAST_TIME || shift(pages, event.a) >= shift(pages, pages->period_end))
        return;
    if (event.id & MMREC_CHUNK_TEXT)
        event.id = mmrec_trailer_add_string(pages, record + MMREC_EVENT_SIZE, text_length);
    event.b = pages->period_end;
    mmrec_trailer_add_open_interval(pages, &(struct mmrec_group){0}, event,
                                    (uint32_t)mmrec_get(record + 16, 4));
}

static bool has_room_for_qualifier(const struct mmrec_group *group)
{
    return group->size < sizeof group->bytes - MMREC_EVENT_SIZE;
}

/* Any text follows the record. */
static void take_record(struct lane_writer *writer, const unsigned char *record, uint64_t epoch,
                        size_t text_length)
{
    struct mmrec_trailer_pages *pages = writer->pages;
    struct mmrec_raw_event event = mmrec_event_decode(record);
    uint32_t thread = (uint32_t)mmrec_get(record + 16, 4);
    const uint64_t start = epoch + event.a;
    if (event.b != MM_INTEGER_MARK) {
        writer->group_time = epoch + (event.b == MM_INSTANT_MARK ? event.a : event.b);
        writer->end = mmrec_larger(writer->end, writer->group_time);
        if (event.b != MM_INSTANT_MARK && event.kind == pages->words->ids[MMREC_WORD_SCOPE])
            drop_ended_scopes(writer, epoch, start, writer->group_time);
        if (event.b != MM_INSTANT_MARK)
            event.b = shift(pages, epoch + event.b);
        event.a = shift(pages, start);
    }
    bool is_fact = mmrec_vocabulary_is_fact(pages->words, event.kind);
    bool is_name = event.kind == pages->words->ids[MMREC_WORD_THREAD_NAME];
    if (is_fact && !is_name) {
        if (has_room_for_qualifier(&writer->group))
            mmrec_group_add(&writer->group, event.kind, event.id, thread, event.a, event.b);
        return;
    }
    writer->is_past_period |= pages->period_end && writer->group_time > pages->period_end;
    if (writer->is_past_period && !is_name) {
        add_open_part(writer, record, epoch, text_length);
        return;
    }
    /* An event may end just before a period does, and be stored just after. */
    bool is_too_old =
        writer->group_time + MMREC_LAST_DETAIL_TIME / 1024 < pages->trailer->verdict.origin;
    bool is_overhead = event.kind == mmrec_side_read(pages->view, &pages->ring->overhead_kind);
    /* Overhead has the position of the next event, so only its time tells its period. */
    is_too_old |= is_overhead && writer->group_time <= pages->trailer->verdict.origin;
    bool is_counted = !is_name && !is_overhead;
    if (is_name || (writer->position >= writer->reported && !is_too_old)) {
        if (is_counted && !writer->written++ && writer->position > writer->reported)
            add_detail_start(writer, thread, writer->group_time);
        if (event.id & MMREC_CHUNK_TEXT)
            event.id = mmrec_trailer_add_string(pages, record + MMREC_EVENT_SIZE, text_length);
        if (is_counted && event.b <= MM_LAST_TIME && has_room_for_qualifier(&writer->group))
            mmrec_trailer_qualify_start(pages, &writer->group, thread, start, writer->group_time);
        mmrec_group_add(&writer->group, event.kind, event.id, thread, event.a, event.b);
        mmrec_trailer_add_events(pages, writer->group.bytes, writer->group.size);
    }
    writer->position += is_counted;
    writer->group.size = 0;
}

static int take_chunk(struct lane_writer *writer, const struct chunk_copy *chunk)
{
    if (!writer->is_past_period)
        writer->position = chunk->first;
    writer->group_time = mmrec_larger(writer->group_time, chunk->epoch);
    for (size_t at = 0; at + MMREC_EVENT_SIZE <= chunk->filled;) {
        uint64_t id = mmrec_get(chunk->bytes + at + 8, 8);
        uint64_t length = id & MMREC_CHUNK_TEXT ? id - MMREC_CHUNK_TEXT : 0;
        if (length > MMREC_LONGEST_OPEN_TEXT || at + MMREC_EVENT_SIZE + length > chunk->filled)
            return -EBADMSG;
        take_record(writer, chunk->bytes + at, chunk->epoch, (size_t)length);
        at += MMREC_EVENT_SIZE + (size_t)mmrec_round_up(length, MMREC_EVENT_SIZE);
    }
    return 0;
}

static int write_lane(struct mmrec_trailer_pages *pages, const struct mmrec_ring_copy *copy,
                      struct lane_copy *lane)
{
    struct mmrec_trailer *trailer = pages->trailer;
    const struct mmrec_side_summing *summing =
        mmrec_side_locate(pages->view, lane->summing, sizeof *summing);
    if (!summing)
        return -EBADMSG;
    const mmrec_side_word *reported = &summing->reported_events;
    struct lane_writer writer = {
        .pages = pages,
        .scopes = &lane->scopes,
        .reported =
            trailer->purpose == MMREC_FOR_SNAPSHOT ? 0 : mmrec_side_read(pages->view, reported),
        .position = lane->emitted,
        .end = mmrec_larger(pages->time, lane->scopes.last_time),
    };
    int error = 0;
    for (size_t index = lane->chunk_count; !error && index--;)
        error = take_chunk(&writer, chunk_of(copy, lane, index));
    uint64_t events = mmrec_trailer_take_gain(pages, writer.position, reported);
    trailer->verdict.overwritten += events - mmrec_smaller(events, writer.written);
    if (pages->period_end) {
        writer.end = pages->period_end;
        while (lane->scopes.depth && lane->scopes.frames[lane->scopes.depth - 1].start > writer.end)
            lane->scopes.depth--;
    }
    if (events && !writer.written)
        add_detail_start(&writer, lane->scopes.thread,
                         mmrec_smaller(lane->scopes.last_time, writer.end));
    if (trailer->purpose == MMREC_FOR_END)
        trailer->verdict.lost += lane->scopes.frameless;
    mmrec_trailer_add_open_scopes(pages, &lane->scopes, writer.end, 0);
    return error;
}

int mmrec_trailer_add_held_events(struct mmrec_trailer_pages *pages)
{
    struct mmrec_ring_copy own = {0};
    const struct mmrec_ring_copy *copy =
        pages->trailer->ring_copy ? pages->trailer->ring_copy : &own;
    int error = copy == &own ? mmrec_ring_copy_init(&own, pages->view, 0) : 0;
    for (size_t at = 0; !error && at < copy->filled;) {
        struct lane_copy *lane = (void *)(copy->bytes + at);
        at += sizeof *lane + lane->chunk_count * copy->chunk_size;
        error = write_lane(pages, copy, lane);
    }
    mmrec_ring_copy_finish(&own);
    return error;
}
