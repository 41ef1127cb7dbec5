#include "recorder/store/trailer.h"

#include <errno.h>

#include "counters/clock.h"
#include "recorder/os/system.h"
#include "recorder/store/trailer_pages.h"

struct trailer_work {
    struct mmrec_trailer_pages pages;
    uint32_t count_slots;
    uint64_t summed_kind;
    struct mmrec_open_scopes scopes;
    uint64_t totals[MMREC_MOST_COUNTS];
};

int mmrec_trailer_write_page(struct mmrec_trailer *trailer, enum mm_stream stream,
                             unsigned char *page, size_t payload)
{
    uint64_t offset = trailer->offset;
    trailer->offset += MM_PAGE_HEADER_SIZE + payload;
    mmrec_page_header_encode(page, stream, payload);
    return trailer->sink.write(trailer->sink.context, page, MM_PAGE_HEADER_SIZE + payload, offset);
}

/* Returns the last time among them. Those that the sums have yet to count are lost. */
static uint64_t add_deferred(struct mmrec_trailer_pages *pages, const struct mmrec_side_lane *lane,
                             bool is_summing)
{
    uint64_t time = 0;
    size_t size = atomic_load(&lane->deferred_size);
    uint64_t offset = atomic_load(&lane->spill);
    const unsigned char *spill =
        offset ? mmrec_side_locate(pages->view, offset, MMREC_SPILL_SIZE) : NULL;
    size = (size_t)mmrec_smaller(size, spill ? MMREC_SPILL_SIZE : sizeof lane->deferred);
    for (size_t at = 0; at < size; at += MMREC_EVENT_SIZE) {
        const unsigned char *bytes = (at < sizeof lane->deferred ? lane->deferred : spill) + at;
        struct mmrec_raw_event event = mmrec_event_decode(bytes);
        if (!event.kind)
            continue;
        if (is_summing) {
            pages->trailer->verdict.lost += !mmrec_vocabulary_is_fact(pages->words, event.kind);
            continue;
        }
        mmrec_trailer_add_events(pages, bytes, MMREC_EVENT_SIZE);
        if (event.b != MM_INTEGER_MARK)
            time = mmrec_larger(time, event.b == MM_INSTANT_MARK ? event.a : event.b);
    }
    return time;
}

/* Of a thread that adds up, the open scopes are copies of what its sums have. */
static void add_open_scopes(struct trailer_work *work, const struct mmrec_side_lane *lane,
                            uint64_t end)
{
    struct mmrec_trailer_pages *pages = &work->pages;
    struct mmrec_open_scopes *scopes = &work->scopes;
    mmrec_open_scopes_copy(scopes, pages->view, lane);
    pages->trailer->verdict.lost += scopes->frameless;
    if (!scopes->depth)
        return;
    const unsigned char *last = mmrec_side_last_event(pages->view, lane);
    uint32_t top = scopes->depth - 1;
    bool is_summed = scopes->frames[top].entry;
    /* A slow interval is stored under an id of its own. */
    uint64_t id = is_summed && last ? mmrec_event_decode(last).id : scopes->frames[top].id;
    scopes->depth -= mmrec_event_ends_scope(last, id, scopes->frames[top].start);
    if (is_summed && !work->summed_kind)
        work->summed_kind = mmrec_trailer_add_string(pages, MM_KIND_SUMMED, strlen(MM_KIND_SUMMED));
    mmrec_trailer_add_open_scopes(pages, scopes, mmrec_larger(end, scopes->last_time),
                                  is_summed ? work->summed_kind : 0);
}

static int add_lane(void *context, const struct mmrec_side_lane *lane)
{
    struct trailer_work *work = context;
    struct mmrec_trailer_pages *pages = &work->pages;
    for (uint32_t slot = 0; slot < work->count_slots; slot++)
        work->totals[slot] += atomic_load(&lane->counts[slot]);
    uint64_t end = pages->time;
    if (pages->trailer->purpose == MMREC_FOR_END)
        end = mmrec_larger(end, add_deferred(pages, lane, pages->ring || lane->summing));
    if (!pages->ring)
        add_open_scopes(work, lane, end);
    return pages->error;
}

static void add_counts(struct trailer_work *work, const struct mmrec_side_header *header)
{
    struct mmrec_trailer_pages *pages = &work->pages;
    for (uint32_t slot = 0; slot < work->count_slots; slot++) {
        uint64_t label = atomic_load(&header->count_labels[slot]), total = work->totals[slot];
        if (!label)
            continue;
        if (pages->ring && pages->trailer->purpose != MMREC_FOR_SNAPSHOT) {
            total -= mmrec_side_read(pages->view, &pages->ring->reported_counts[slot]);
            mmrec_trailer_report(pages, &pages->ring->reported_counts[slot], work->totals[slot]);
        }
        struct mmrec_group group = {0};
        mmrec_group_add_integer(&group, pages->words, pages->words->ids[MMREC_WORD_COUNT], label,
                                header->process_id, total);
        mmrec_trailer_add_events(pages, group.bytes, group.size);
    }
}

/* A period starts where the one before it ended. Past the format's last time, time 0 moves on. */
static void choose_origin(struct mmrec_trailer_pages *pages, uint64_t period_end, uint64_t last)
{
    const struct mmrec_side_view *view = pages->view;
    struct mmrec_verdict *verdict = &pages->trailer->verdict;
    if (pages->trailer->purpose != MMREC_FOR_SNAPSHOT)
        verdict->origin = mmrec_side_read(view, &pages->ring->reported_time);
    mmrec_trailer_report(pages, &pages->ring->reported_time, period_end);
    if (last > verdict->origin && last - verdict->origin > MMREC_LAST_DETAIL_TIME)
        verdict->origin = last - MM_LAST_TIME / 2;
    verdict->monotonic_start = mmrec_side_read(view, &pages->ring->monotonic_start);
    verdict->start_time = mmrec_side_read(view, &pages->ring->start_time);
    verdict->later_metadata = mmrec_side_read(view, &pages->ring->later_metadata);
}

static int add_ring(struct mmrec_trailer_pages *pages, bool has_shared_clock)
{
    struct mmrec_trailer *trailer = pages->trailer;
    uint64_t replayed = mmrec_side_read(pages->view, &pages->ring->replayed_until), last = replayed;
    if (has_shared_clock) {
        /* The open scopes of a process that was killed have lasted through the earlier periods. */
        uint64_t reported = mmrec_side_read(pages->view, &pages->ring->reported_time);
        pages->time = mmrec_larger(pages->time, reported);
        /* The copy has every event only up to its own time. */
        if (trailer->purpose == MMREC_FOR_PERIOD && trailer->ring_copy)
            pages->period_end = mmrec_larger(trailer->ring_copy->time, reported);
        choose_origin(pages, pages->period_end ? pages->period_end : pages->time, pages->time);
    } else if (replayed && mmrec_side_find_last_time(pages->view, &last) == 0) {
        choose_origin(pages, replayed, last);
    }
    int error = mmrec_trailer_add_held_events(pages);
    /* Where the events are all there is, they give the exact percentiles. */
    bool has_scopes = trailer->purpose != MMREC_FOR_SNAPSHOT &&
                      (trailer->verdict.overwritten || trailer->verdict.origin ||
                       mmrec_side_read(pages->view, &pages->ring->is_periodic));
    if (has_scopes)
        trailer->verdict.summed_below =
            mmrec_larger(pages->words->ids[MMREC_WORD_COUNT],
                         mmrec_side_read(pages->view, &pages->ring->summed_below));
    return error ? error : mmrec_trailer_add_sums(pages, has_scopes);
}

static int add_all(struct trailer_work *work)
{
    struct mmrec_trailer_pages *pages = &work->pages;
    const struct mmrec_side_header *header = pages->view->header;
    uint64_t ring = atomic_load(&header->ring);
    if (ring && !(pages->ring = mmrec_side_locate(pages->view, ring, sizeof *pages->ring)))
        return -EBADMSG;
    bool has_shared_clock = atomic_load(&header->facts) & MMREC_FACT_SHARED_CLOCK;
    int error = has_shared_clock ? mmrec_side_find_last_time(pages->view, &pages->time) : 0;
    if (!error)
        error = ring ? add_ring(pages, has_shared_clock) : mmrec_trailer_add_sums(pages, true);
    if (!error)
        error = mmrec_side_visit_lanes(pages->view, add_lane, work);
    if (error)
        return error;
    add_counts(work, header);
    uint64_t lost = atomic_load(&header->lost);
    pages->trailer->verdict.lost +=
        ring ? mmrec_trailer_take_gain(pages, lost, &pages->ring->reported_lost) : lost;
    mmrec_trailer_end_pages(pages);
    return pages->error;
}

int mmrec_trailer_write_events(struct mmrec_trailer *trailer, uint64_t time)
{
    const struct mmrec_side_header *header = trailer->view->header;
    struct trailer_work *work = mmrec_system_map(sizeof *work);
    if (!work)
        return -ENOMEM;
    trailer->verdict.description = atomic_load(&header->description);
    work->pages.trailer = trailer;
    work->pages.view = trailer->view;
    work->pages.words = &header->words;
    work->pages.time = time;
    work->count_slots =
        (uint32_t)mmrec_smaller(atomic_load(&header->count_slots), MMREC_MOST_COUNTS);
    int error = add_all(work);
    mmrec_system_unmap(work, sizeof *work);
    return error;
}

int mmrec_trailer_write_metadata(struct mmrec_trailer *trailer, bool complete)
{
    unsigned char page[MM_PAGE_HEADER_SIZE + MMREC_METADATA_SIZE];
    unsigned char *payload = page + MM_PAGE_HEADER_SIZE;
    trailer->verdict.complete = complete;
    int error = mmrec_trailer_write_page(
        trailer, MM_STREAM_STRINGS, page,
        mmrec_metadata_encode(payload, trailer->view->header, &trailer->verdict));
    /* The index entry comes last: a profile cut anywhere before it is still called incomplete. */
    mmrec_put64(payload, MM_METADATA_ID);
    mmrec_put64(payload + sizeof(uint64_t), trailer->strings);
    return error ? error
                 : mmrec_trailer_write_page(trailer, MM_STREAM_INDEX, page, MMREC_INDEX_ENTRY_SIZE);
}
