/* Sites, and the macros that record at one point: instants, values, counts and thread names. */
#include "recorder/api/site.h"

#include "recorder/api/exact_link.h"
#include "recorder/api/hooks_link.h"
#include "recorder/api/session.h"
#include "recorder/lanes/event_writer.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/os/own_stack.h"

/* Returns the value that the site now has, which is another thread's if that came first. */
static uint64_t publish(struct mmrec_site *site, const struct mmrec_lane *lane, uint64_t value)
{
    uint64_t wanted = lane->site_tag | value;
    uint64_t cache = __atomic_load_n(&site->cache, __ATOMIC_RELAXED), found;
    while (!mmrec_site_look_up(site, lane, &found))
        if (__atomic_compare_exchange_n(&site->cache, &cache, wanted, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return value;
    return found;
}

MMREC_OWN_FRAME mmrec_string mmrec_site_label(struct mmrec_site *site, struct mmrec_lane *lane,
                                              bool entered)
{
    mmrec_string id;
    if (MMREC_LIKELY(mmrec_site_look_up(site, lane, &id)))
        return id;
    id = mmrec_string_writer_store_field(lane, entered, site->label);
    if (id == MMREC_NO_STRING)
        return id;
    if (site->label)
        mmrec_ring_watch_label(lane->profiler, id, site->label, strlen(site->label));
    return publish(site, lane, id);
}

static void record(struct mmrec_lane *lane, bool entered, enum mmrec_word kind, mmrec_string label,
                   int64_t value)
{
    struct mmrec_record wanted = {
        .type = kind == MMREC_WORD_INSTANT ? MMREC_TYPE_INSTANT : MMREC_TYPE_INTEGER,
        .event = {lane->profiler->words.ids[kind], label, MMREC_THIS_THREAD},
        .first = (uint64_t)value,
        .time = kind == MMREC_WORD_COUNT ? MMREC_NO_TIME : MMREC_NOW,
    };
    mmrec_event_writer_record(lane, entered, &wanted);
}

static void record_at_site(struct mmrec_site *site, enum mmrec_word kind, int64_t value,
                           uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return;
    bool entered = mmrec_lane_enter(lane, stack);
    record(lane, entered, kind, mmrec_site_label(site, lane, entered), value);
    if (entered)
        mmrec_lane_leave(lane);
}

MMREC_SERVED void mmrec_site_instant(struct mmrec_site *site)
{
    if (MMREC_UNLIKELY(mmrec_hooks_link))
        mmrec_hooks_link->site_instant(site);
    else
        record_at_site(site, MMREC_WORD_INSTANT, 0, MMREC_STACK_ADDRESS());
}

MMREC_SERVED void mmrec_site_value(struct mmrec_site *site, int64_t value)
{
    if (MMREC_UNLIKELY(mmrec_hooks_link))
        mmrec_hooks_link->site_value(site, value);
    else
        record_at_site(site, MMREC_WORD_VALUE, value, MMREC_STACK_ADDRESS());
}

/* A slot for a count's site or, once slots have run out, the id of its label. */
static uint64_t register_count(struct mmrec_site *site, struct mmrec_lane *lane, bool entered)
{
    struct mmrec_side_header *header = lane->profiler->store.header;
    mmrec_string label = mmrec_string_writer_store_field(lane, entered, site->label);
    if (label == MMREC_NO_STRING)
        return label;
    uint32_t slot = header->count_slots++;
    if (slot >= MMREC_MOST_COUNTS)
        return publish(site, lane, label);
    header->count_labels[slot] = label;
    uint64_t published = publish(site, lane, slot);
    if (published != slot)
        header->count_labels[slot] = 0;
    return published;
}

static inline void bump(struct mmrec_lane *lane, uint64_t slot, int64_t amount)
{
    _Atomic uint64_t *total = &lane->shared->counts[slot];
    atomic_store_explicit(total,
                          atomic_load_explicit(total, memory_order_relaxed) + (uint64_t)amount,
                          memory_order_relaxed);
}

__attribute__((noinline)) static void count_slowly(struct mmrec_site *site, int64_t amount,
                                                   uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane) {
        if (mmrec_hooks_link)
            mmrec_hooks_link->site_count(site, amount);
        return;
    }
    bool entered = mmrec_lane_enter(lane, stack);
    uint64_t slot;
    if (MMREC_UNLIKELY(!mmrec_site_look_up(site, lane, &slot)))
        slot = register_count(site, lane, entered);

    if (MMREC_LIKELY(slot < MMREC_MOST_COUNTS && entered)) {
        bump(lane, slot, amount);
    } else {
        /* The amount becomes an event of its own, which readers add to the total. */
        struct mmrec_side_header *header = lane->profiler->store.header;
        record(lane, entered, MMREC_WORD_COUNT,
               slot < MMREC_MOST_COUNTS ? header->count_labels[slot] : slot, amount);
    }
    if (entered)
        mmrec_lane_leave(lane);
}

MMREC_SERVED void mmrec_site_count(struct mmrec_site *site, int64_t amount)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    uint64_t slot;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane) ||
                       !mmrec_site_look_up(site, lane, &slot) || slot >= MMREC_MOST_COUNTS)) {
        count_slowly(site, amount, MMREC_STACK_ADDRESS());
        return;
    }
    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    bump(lane, slot, amount);
    mmrec_lane_leave(lane);
}

MMREC_SERVED void mmrec_name_thread(const char *name)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (lane)
        mmrec_record_thread_name(lane->profiler, MMREC_THIS_THREAD, name);
    else if (mmrec_hooks_link)
        mmrec_hooks_link->name_thread(name);
}
