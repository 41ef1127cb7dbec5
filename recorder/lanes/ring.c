#include "recorder/lanes/ring.h"

#include <errno.h>

#include "recorder/lanes/deferred.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"

/* A lane's epoch is one to two of these before its time, so scopes of up to 19 hours keep their
 * starts. */
#define EPOCH_STEP (UINT64_C(1) << 46)

enum {
    FEWEST_CHUNKS = 64 /* unless they are as small as can be */
};

static size_t side_size(const struct mmrec_ring *ring)
{
    return MMREC_RING_HEADER_SIZE + (size_t)ring->chunk_count * ring->chunk_size;
}

static size_t private_size(const struct mmrec_ring *ring)
{
    return sizeof *ring->triggers + ring->chunk_count * sizeof *ring->slots;
}

int mmrec_ring_init(struct mmrec_profiler *profiler, const struct mmrec_options *options)
{
    struct mmrec_ring *ring = &profiler->ring;
    uint32_t chunk_size = MMREC_LARGEST_CHUNK;
    while (chunk_size > MMREC_SMALLEST_CHUNK && options->keep_last / chunk_size < FEWEST_CHUNKS)
        chunk_size /= 2;
    ring->chunk_size = chunk_size;
    ring->chunk_count = (uint32_t)(options->keep_last / chunk_size);
    if (!(ring->triggers = mmrec_system_map(private_size(ring))))
        return -ENOMEM;
    ring->slots = (void *)(ring->triggers + 1);
    mmrec_triggers_parse(&ring->triggers->rules, options->triggers);
    ring->triggers->limit.left =
        options->max_snapshots ? options->max_snapshots : MMREC_DEFAULT_MOST_SNAPSHOTS;
    uint64_t offset;
    if (!(ring->side = mmrec_profiler_extend(profiler, side_size(ring), &offset)))
        return -errno;
    for (uint32_t i = 0; i < ring->chunk_count; i++) {
        size_t at = MMREC_RING_HEADER_SIZE + (size_t)i * chunk_size;
        ring->slots[i].chunk =
            (struct mmrec_ring_chunk){(void *)((unsigned char *)ring->side + at), offset + at};
    }
    const struct mmrec_head_facts *head = &profiler->store.head;
    mmrec_word_set(&ring->side->chunk_size, chunk_size);
    mmrec_word_set(&ring->side->is_periodic, profiler->period_ring != 0);
    mmrec_word_set(&ring->side->monotonic_start, profiler->counter.origin);
    mmrec_word_set(&ring->side->start_time, head->start_time);
    mmrec_word_set(&ring->side->later_metadata, head->later_metadata);
    profiler->store.header->ring = offset;
    return 0;
}

void mmrec_ring_finish(struct mmrec_ring *ring)
{
    mmrec_system_unmap(ring->side, side_size(ring));
    mmrec_system_unmap(ring->triggers, private_size(ring));
}

/* A reader that finds the serial unchanged after its copy has had a whole chunk. */
static void begin_chunk(struct mmrec_sums *sums, struct mmrec_ring_chunk chunk, uint64_t serial)
{
    struct mmrec_side_chunk *side = chunk.side;
    atomic_store(&side->serial, 0);
    mmrec_word_set(&side->owner, sums->side_offset);
    mmrec_word_set(&side->previous, sums->ring.chunk.offset);
    mmrec_word_set(&side->first, mmrec_word_get(&sums->side->emitted));
    mmrec_word_set(&side->epoch, sums->ring.epoch);
    mmrec_word_set(&side->filled, 0);
    mmrec_word_set(&side->serial, serial);
    mmrec_word_set(&sums->side->chunk, chunk.offset);
    sums->ring.chunk = chunk;
    sums->ring.filled = sums->ring.uncounted = 0;
}

void mmrec_ring_join(const struct mmrec_profiler *profiler, struct mmrec_sums *sums)
{
    if (!profiler->ring.side)
        return;
    sums->ring.capacity = profiler->ring.chunk_size - (uint32_t)sizeof *sums->ring.chunk.side;
    begin_chunk(
        sums,
        (struct mmrec_ring_chunk){(void *)(sums->side + 1), sums->side_offset + sizeof *sums->side},
        1);
}

/* A slot's lock is held for two stores. A thread that finds it taken tries the next slot. */
static struct mmrec_ring_chunk trade(struct mmrec_ring *ring, struct mmrec_ring_chunk full)
{
    struct mmrec_ring_slot *slot;
    do
        slot = &ring->slots[ring->trades++ % ring->chunk_count];
    while (!mmrec_lock_try(&slot->lock));
    mmrec_system_note_acquire();
    struct mmrec_ring_chunk oldest = slot->chunk;
    slot->chunk = full;
    mmrec_system_note_release();
    mmrec_lock_release(&slot->lock);
    return oldest;
}

static void advance(void *context)
{
    struct mmrec_lane *lane = context;
    struct mmrec_sums *sums = lane->sums;
    struct mmrec_ring_cursor *cursor = &sums->ring;
    mmrec_ring_await_copy(lane);
    uint64_t serial = mmrec_word_get(&cursor->chunk.side->serial);
    mmrec_word_add(&sums->side->emitted, (cursor->filled - cursor->uncounted) / MMREC_EVENT_SIZE);
    begin_chunk(sums, trade(&lane->profiler->ring, cursor->chunk), serial + 1);
}

bool mmrec_ring_append(struct mmrec_lane *lane, const unsigned char *group, uint32_t size,
                       const unsigned char *text, uint32_t text_length)
{
    struct mmrec_ring_cursor *cursor = &lane->sums->ring;
    uint32_t whole = size + (uint32_t)mmrec_round_up(text_length, MMREC_EVENT_SIZE);
    if (cursor->filled + whole > cursor->capacity) {
        if (!mmrec_lane_serial(lane))
            return false;
        mmrec_shield_run(advance, lane);
    }
    unsigned char *at = cursor->chunk.side->bytes + cursor->filled;
    for (uint32_t done = 0; done < size; done += MMREC_EVENT_SIZE)
        memcpy(at + done, group + done, MMREC_EVENT_SIZE);
    mmrec_ring_copy_text(at + size, text, text_length);
    bool is_name = mmrec_get(group, 8) == lane->profiler->words.ids[MMREC_WORD_THREAD_NAME];
    cursor->uncounted += whole - (is_name ? 0 : MMREC_EVENT_SIZE);
    mmrec_ring_commit(cursor, cursor->filled + whole);
    return true;
}

void mmrec_ring_take_back(struct mmrec_lane *lane, uint64_t start)
{
    struct mmrec_ring_cursor *cursor = &lane->sums->ring;
    const struct mmrec_vocabulary *words = &lane->profiler->words;
    /* A jump may also have come between `uncounted` and the commit, so both are counted anew. */
    uint32_t kept = 0, uncounted = 0;
    for (uint32_t at = 0; at < cursor->filled;) {
        struct mmrec_raw_event event = mmrec_event_decode(cursor->chunk.side->bytes + at);
        uint64_t length = event.id & MMREC_CHUNK_TEXT ? event.id - MMREC_CHUNK_TEXT : 0;
        at += MMREC_EVENT_SIZE + (uint32_t)mmrec_round_up(length, MMREC_EVENT_SIZE);
        bool is_name = event.kind == words->ids[MMREC_WORD_THREAD_NAME];
        if ((mmrec_vocabulary_is_fact(words, event.kind) && !is_name) ||
            (at == cursor->filled && event.kind == lane->scope_kind &&
             cursor->epoch + event.a == start))
            continue;
        uncounted += at - kept - (is_name ? 0 : MMREC_EVENT_SIZE);
        kept = at;
    }
    cursor->uncounted = uncounted;
    if (cursor->capacity)
        mmrec_ring_commit(cursor, kept);
}

struct epoch_change {
    struct mmrec_lane *lane;
    uint64_t epoch;
};

/* What signal handlers have left counts from the old epoch. */
static void change_epoch(void *context)
{
    const struct epoch_change *change = context;
    struct mmrec_lane *lane = change->lane;
    mmrec_deferred_store(lane);
    lane->sums->ring.epoch = change->epoch;
    if (lane->sums->ring.capacity)
        advance(lane);
}

void mmrec_ring_follow_time(struct mmrec_lane *lane, uint64_t now)
{
    if (now - mmrec_smaller(now, lane->sums->ring.epoch) >= 3 * EPOCH_STEP &&
        mmrec_lane_serial(lane))
        mmrec_shield_run(change_epoch,
                         &(struct epoch_change){lane, (now / EPOCH_STEP - 1) * EPOCH_STEP});
}
