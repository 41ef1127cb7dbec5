#include "recorder/store/trailer_pages.h"

#include <errno.h>

#include "recorder/os/system.h"

static void end_page(struct mmrec_trailer_pages *pages, enum mm_stream stream)
{
    size_t filled = pages->streams[stream].filled;
    pages->streams[stream].filled = 0;
    if (filled && !pages->error)
        pages->error =
            mmrec_trailer_write_page(pages->trailer, stream, pages->streams[stream].bytes, filled);
}

static unsigned char *make_room(struct mmrec_trailer_pages *pages, enum mm_stream stream,
                                size_t size)
{
    if (pages->streams[stream].filled + size > MMREC_TRAILER_PAGE_SIZE)
        end_page(pages, stream);
    pages->streams[stream].filled += size;
    return pages->streams[stream].bytes + MM_PAGE_HEADER_SIZE + pages->streams[stream].filled -
           size;
}

void mmrec_trailer_add_events(struct mmrec_trailer_pages *pages, const void *events, size_t size)
{
    memcpy(make_room(pages, MM_STREAM_EVENTS, size), events, size);
}

uint64_t mmrec_trailer_add_string(struct mmrec_trailer_pages *pages, const void *text, size_t size)
{
    unsigned char *copy = memcpy(make_room(pages, MM_STREAM_STRINGS, size + 1), text, size);
    for (size_t i = 0; i < size; i++)
        copy[i] = copy[i] < MM_STRING_REFERENCE ? copy[i] : '?';
    copy[size] = MM_STRING_END;
    pages->trailer->strings += size + 1;
    return MM_FIRST_DIRECT_ID + pages->trailer->strings - (size + 1);
}

void mmrec_trailer_end_pages(struct mmrec_trailer_pages *pages)
{
    end_page(pages, MM_STREAM_STRINGS);
    end_page(pages, MM_STREAM_EVENTS);
}

const struct mmrec_side_summing *mmrec_side_find_summing(const struct mmrec_side_view *view,
                                                         const struct mmrec_side_lane *lane)
{
    uint64_t offset = atomic_load(&lane->summing);
    return offset ? mmrec_side_locate(view, offset, sizeof(struct mmrec_side_summing)) : NULL;
}

static int find_last_time(void *context, const struct mmrec_side_lane *lane)
{
    uint64_t *time = context;
    uint32_t depth = atomic_load(&lane->depth);
    *time = mmrec_larger(*time, atomic_load(&lane->last_time));
    if (depth - 1 < MMREC_MOST_FRAMES)
        *time = mmrec_larger(*time, atomic_load(&lane->frames[depth - 1].start));
    return 0;
}

int mmrec_side_find_last_time(const struct mmrec_side_view *view, uint64_t *time)
{
    return mmrec_side_visit_lanes(view, find_last_time, time);
}

void mmrec_open_scopes_copy(struct mmrec_open_scopes *scopes, const struct mmrec_side_view *view,
                            const struct mmrec_side_lane *lane)
{
    const struct mmrec_side_summing *summing = mmrec_side_find_summing(view, lane);
    bool has_entries = summing && mmrec_side_read(view, &summing->table);
    scopes->thread = atomic_load(&lane->thread);
    scopes->last_time = atomic_load(&lane->last_time);
    uint32_t open = atomic_load(&lane->depth), depth = 0;
    scopes->frameless = open > MMREC_MOST_FRAMES ? open - MMREC_MOST_FRAMES : 0;
    for (uint64_t outer_start = 0; depth < open && depth < MMREC_MOST_FRAMES; depth++) {
        const struct mmrec_side_frame *frame = &lane->frames[depth];
        uint64_t start = scopes->frames[depth].start = atomic_load(&frame->start);
        uint64_t entry = has_entries ? mmrec_side_read(view, &summing->open[depth]) : 0;
        size_t text = mmrec_open_text_start(entry), length = mmrec_open_text_length(entry);
        if (length > MMREC_LONGEST_OPEN_TEXT || text + length > sizeof scopes->texts)
            entry = (uint32_t)entry;
        else if (length)
            memcpy(scopes->texts + text, summing->texts + text, length);
        scopes->frames[depth].id = atomic_load(&frame->id);
        scopes->frames[depth].entry = entry;
        if (start < outer_start || start != atomic_load(&frame->start))
            break;
        outer_start = start;
    }
    scopes->depth = depth;
}

static void add_qualifier(struct mmrec_trailer_pages *pages, struct mmrec_group *group,
                          const char *name, uint32_t thread, uint64_t value, uint64_t mark)
{
    uint64_t kind = mmrec_trailer_add_string(pages, name, strlen(name));
    mmrec_group_add(group, kind, kind, thread, value, mark);
}

void mmrec_trailer_qualify_start(struct mmrec_trailer_pages *pages, struct mmrec_group *group,
                                 uint32_t thread, uint64_t start, uint64_t end)
{
    uint64_t cut = mmrec_smaller(pages->trailer->verdict.origin, end);
    if (start < cut)
        add_qualifier(pages, group, MM_KIND_EARLIER, thread,
                      mmrec_smaller(cut - start, MM_VALUE_MASK), MM_INTEGER_MARK);
}

void mmrec_trailer_add_open_interval(struct mmrec_trailer_pages *pages, struct mmrec_group *group,
                                     struct mmrec_raw_event event, uint32_t thread)
{
    uint64_t end = mmrec_smaller(mmrec_trailer_shift(pages, event.b), MM_LAST_TIME);
    mmrec_trailer_qualify_start(pages, group, thread, event.a, event.b);
    if (pages->trailer->purpose == MMREC_FOR_PERIOD)
        add_qualifier(pages, group, MM_KIND_CONTINUES, thread, end, MM_INSTANT_MARK);
    else
        mmrec_group_qualify(group, pages->words, MMREC_WORD_UNFINISHED, thread, end,
                            MM_INSTANT_MARK);
    mmrec_group_add(group, event.kind, event.id, thread, mmrec_trailer_shift(pages, event.a), end);
    mmrec_trailer_add_events(pages, group->bytes, group->size);
}

void mmrec_trailer_add_open_scopes(struct mmrec_trailer_pages *pages,
                                   const struct mmrec_open_scopes *scopes, uint64_t end,
                                   uint64_t summed_kind)
{
    for (uint32_t depth = scopes->depth; depth--;) {
        uint64_t start = scopes->frames[depth].start, entry = scopes->frames[depth].entry;
        end = mmrec_larger(end, start);
        uint64_t last = mmrec_trailer_shift(pages, end), id = scopes->frames[depth].id;
        if (last > MM_LAST_TIME) {
            pages->trailer->verdict.lost += !summed_kind;
            continue;
        }
        if (mmrec_open_text_length(entry))
            id = mmrec_trailer_add_string(pages, scopes->texts + mmrec_open_text_start(entry),
                                          mmrec_open_text_length(entry));
        struct mmrec_group group = {0};
        if (summed_kind)
            mmrec_group_add(&group, summed_kind, summed_kind, scopes->thread, last,
                            MM_INSTANT_MARK);
        const struct mmrec_raw_event event = {pages->words->ids[MMREC_WORD_SCOPE], id, start, end};
        mmrec_trailer_add_open_interval(pages, &group, event, scopes->thread);
    }
}

struct mmrec_undo_log {
    size_t count;
    struct {
        mmrec_side_word *word;
        uint64_t value;
    } entries[];
};

/* No word is changed twice. */
static size_t undo_capacity(const struct mmrec_trailer *trailer)
{
    return trailer->view->size / sizeof(uint64_t);
}

static size_t undo_size(const struct mmrec_trailer *trailer)
{
    return sizeof *trailer->undo_log + undo_capacity(trailer) * sizeof *trailer->undo_log->entries;
}

uint64_t mmrec_trailer_report(struct mmrec_trailer_pages *pages, const mmrec_side_word *word,
                              uint64_t value)
{
    struct mmrec_trailer *trailer = pages->trailer;
    uint64_t old = mmrec_side_read(pages->view, word);
    if (trailer->purpose != MMREC_FOR_PERIOD || old == value)
        return old;
    if (!trailer->undo_log)
        trailer->undo_log = mmrec_system_map(undo_size(trailer));
    struct mmrec_undo_log *log = trailer->undo_log;
    if (!log || log->count == undo_capacity(trailer)) {
        pages->error = log ? -EBADMSG : -ENOMEM;
        return old;
    }
    log->entries[log->count].word = (mmrec_side_word *)(uintptr_t)word;
    old = log->entries[log->count].value = atomic_exchange(log->entries[log->count].word, value);
    log->count++;
    return old;
}

void mmrec_trailer_end_period(struct mmrec_trailer *trailer, bool is_kept)
{
    struct mmrec_undo_log *log = trailer->undo_log;
    for (size_t i = log && !is_kept ? log->count : 0; i--;)
        atomic_store(log->entries[i].word, log->entries[i].value);
    mmrec_system_unmap(log, undo_size(trailer));
}

/* A figure that is read while its thread runs may be a little ahead, and then the next gains none.
 */
uint64_t mmrec_trailer_take_gain(struct mmrec_trailer_pages *pages, uint64_t value,
                                 const mmrec_side_word *reported)
{
    uint64_t before =
        pages->trailer->purpose == MMREC_FOR_SNAPSHOT ? 0 : mmrec_side_read(pages->view, reported);
    if (value <= before)
        return 0;
    mmrec_trailer_report(pages, reported, value);
    return value - before;
}
