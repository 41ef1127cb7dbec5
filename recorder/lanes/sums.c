/* The general paths of a thread that adds up: scopes with texts, slow and deep ones, points, and
 * what signal handlers leave. */
#include "recorder/lanes/sums.h"

#include <errno.h>

#include "recorder/lanes/open_texts.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/os/own_stack.h"

void mmrec_sums_begin_slowly(struct mmrec_lane *lane, uint32_t depth, mmrec_string id)
{
    struct mmrec_sums *sums = lane->sums;
    struct mmrec_sum_node *node = mmrec_sums_find(sums, depth, id);
    node = node ? node : mmrec_sums_find_slowly(lane, depth, id);
    if (depth < MMREC_MOST_FRAMES) {
        mmrec_sums_begin(sums, depth, node, sums->next_text);
        sums->text_top += mmrec_open_text_length(sums->next_text);
    } else {
        mmrec_sums_enter(sums, depth, node);
    }
    sums->next_text = 0;
}

/* An interval that is about to be stored beside its sums. */
struct kept_interval {
    mmrec_string id;
    uint64_t start;
    uint64_t end;
    const unsigned char *text;
    uint32_t text_length;
    bool is_unfinished;
};

static void add_interval(struct mmrec_group *group, const struct mmrec_lane *lane,
                         const struct kept_interval *kept, mmrec_string id, uint64_t epoch)
{
    uint64_t start = kept->start > epoch ? kept->start - epoch : 0;
    uint64_t end = kept->end > epoch ? kept->end - epoch : 0;
    if (kept->is_unfinished)
        mmrec_group_add_unfinished(group, &lane->profiler->words, lane->scope_kind, id,
                                   lane->thread, start, end);
    else
        mmrec_group_add(group, lane->scope_kind, id, lane->thread, start, end);
}

MMREC_OWN_FRAME static void keep_in_ring(struct mmrec_lane *lane, const struct kept_interval *kept)
{
    struct mmrec_group group;
    group.size = 0;
    add_interval(&group, lane, kept,
                 kept->text_length ? MMREC_CHUNK_TEXT | kept->text_length : kept->id,
                 mmrec_lane_epoch(lane));
    mmrec_ring_append(lane, group.bytes, group.size, kept->text, kept->text_length);
}

/* The sums have the interval already, so one that finds no room is not lost. */
MMREC_OWN_FRAME static void keep_slow(struct mmrec_lane *lane, const struct kept_interval *kept)
{
    struct mmrec_profiler *profiler = lane->profiler;
    struct mmrec_budget *budget = profiler->store.budget;
    if (kept->end > MM_LAST_TIME || !mmrec_lane_serial(lane) ||
        mmrec_profiler_lacks_room(profiler) ||
        kept->end - kept->start < mmrec_budget_slow_threshold(budget, profiler->budget_size))
        return;
    lane->may_overspend = true;
    mmrec_string id = kept->id;
    if (kept->text_length) {
        struct mmrec_string_writer text;
        mmrec_string_writer_init(&text, lane, true);
        mmrec_string_writer_add(&text, (const char *)kept->text, kept->text_length);
        id = mmrec_string_writer_store(&text);
    }
    struct mmrec_group group;
    group.size = 0;
    mmrec_string kind = lane->sums->summed_kind;
    mmrec_group_add(&group, kind, kind, lane->thread, kept->end, MM_INSTANT_MARK);
    add_interval(&group, lane, kept, id == MMREC_NO_STRING ? kept->id : id, 0);
    mmrec_lane_append(lane, MM_STREAM_EVENTS, group.bytes, group.size);
    lane->may_overspend = false;
    budget->kept += group.size + kept->text_length;
}

/* What follows mmrec_sums_add_call(). `depth` is that of the node's parent. */
static void add_rest(struct mmrec_lane *lane, const struct mmrec_sum_node *node, uint32_t depth,
                     uint64_t duration, uint64_t net, bool is_unfinished)
{
    size_t bucket = mm_bucket_of(net), octave = bucket / MMREC_OCTAVE_SIZE;
    if (!node->label->octaves[octave])
        mmrec_sums_add_octave(lane, node, octave);
    if (node->label->octaves[octave])
        mmrec_word_add(&node->label->octaves[octave][bucket % MMREC_OCTAVE_SIZE], 1);
    if (is_unfinished)
        mmrec_word_add(&node->side->unfinished, 1);
    if (!node->attention && depth)
        mmrec_word_add(&lane->sums->path[depth]->side->cut, duration);
}

/* The scope was open without a frame when the sums began, so only its end tells its label. Its time
 * until then stays with the innermost scope that had a frame. */
static struct mmrec_sum_node *identify(struct mmrec_lane *lane, uint32_t depth, mmrec_string id)
{
    struct mmrec_sums *sums = lane->sums;
    struct mmrec_sum_node *node = mmrec_sums_find_slowly(lane, depth, id);
    mmrec_word_add(&node->side->cut, mmrec_word_get(&sums->unknown_side.cut));
    mmrec_word_set(&sums->unknown_side.cut, 0);
    return node;
}

/* The threshold of an interval that adds up as MM_LABEL_OTHER, by the label that it really has. */
static uint64_t find_own_trigger(const struct mmrec_lane *lane, const struct kept_interval *kept)
{
    if (!kept->text_length)
        return mmrec_open_texts_find_trigger(lane->sums, lane->profiler, kept->id);
    size_t length = 0;
    while (length < kept->text_length && kept->text[length] != MM_ARGUMENT_SEPARATOR)
        length++;
    return mmrec_triggers_find(&lane->profiler->ring.triggers->rules, (const char *)kept->text,
                               length);
}

void mmrec_sums_end_slowly(struct mmrec_lane *lane, uint32_t depth, mmrec_string id, uint64_t start,
                           uint64_t now, bool is_unfinished)
{
    struct mmrec_sums *sums = lane->sums;
    struct mmrec_sum_call call = mmrec_sums_find_call(lane, depth);
    uint64_t text = call.entry, duration = now - start;
    const struct kept_interval kept = {id,
                                       start,
                                       now,
                                       sums->side->texts + mmrec_open_text_start(text),
                                       mmrec_open_text_length(text),
                                       is_unfinished};
    atomic_store_explicit(&lane->shared->last_time, now, memory_order_relaxed);
    if (sums->ring.capacity)
        keep_in_ring(lane, &kept);
    else if (duration >= MMREC_SHORTEST_SLOW_INTERVAL)
        keep_slow(lane, &kept);

    if (call.node == &sums->unknown) {
        call.node = identify(lane, depth, id);
        duration = mmrec_smaller(duration, now - mmrec_word_get(&sums->table->begin));
    }
    uint64_t net = mmrec_sums_net(sums, depth, duration);
    mmrec_word_set(&sums->table->end, now);
    mmrec_sums_add_call(call, duration, net);
    add_rest(lane, call.node, depth, duration, net, is_unfinished);
    if (kept.text_length)
        sums->text_top = mmrec_open_text_start(text);
    atomic_store_explicit(&lane->shared->depth, depth, memory_order_release);
    uint64_t threshold = call.node->label->trigger;
    if (duration >= threshold && call.node->id == sums->other_label)
        threshold = find_own_trigger(lane, &kept);
    if (duration >= threshold && !is_unfinished)
        mmrec_ring_trigger(lane, start, duration - threshold);
}

void mmrec_sums_mend(struct mmrec_lane *lane)
{
    struct mmrec_sums *sums = lane->sums;
    uint32_t top = lane->shared->depth - 1;
    sums->next_text = 0;
    if (sums->ring.capacity)
        mmrec_ring_commit(&sums->ring, sums->ring.filled);
    if (top >= MMREC_MOST_FRAMES)
        return;
    uint64_t entry = mmrec_word_get(&sums->side->open[top]);
    if (!(entry & MMREC_OPEN_ENDED)) {
        /* The scope will be ended again. */
        mmrec_ring_take_back(lane, lane->shared->frames[top].start);
        return;
    }
    struct mmrec_side_node *node = sums->path[top + 1]->side;
    mmrec_word_set(&node->total, mmrec_word_get(&sums->side->redo_total));
    mmrec_word_set(&node->calls, mmrec_word_get(&sums->side->redo_calls));
    if (mmrec_open_text_length(entry))
        sums->text_top = mmrec_open_text_start(entry);
    lane->shared->depth = top;
}

/* Groups */

static void add_value(struct mmrec_side_node *node, uint64_t value, uint64_t time)
{
    uint64_t bits = mmrec_word_get(&node->total), ordered = value ^ MM_SIGN_BIT;
    double total;
    memcpy(&total, &bits, sizeof total);
    total += (double)(int64_t)value;
    memcpy(&bits, &total, sizeof bits);
    if (ordered < mmrec_word_get(&node->least))
        mmrec_word_set(&node->least, ordered);
    if (ordered > mmrec_word_get(&node->most))
        mmrec_word_set(&node->most, ordered);
    mmrec_word_set(&node->early, value);
    mmrec_word_set(&node->cut, time);
    mmrec_word_set(&node->total, bits);
}

static bool add_point(struct mmrec_lane *lane, enum mm_sum_type type, const unsigned char *group,
                      uint32_t size)
{
    struct mmrec_raw_event event = {0};
    uint64_t high_bits = 0, time = 0;
    for (uint32_t at = 0; at < size; at += MMREC_EVENT_SIZE) {
        event = mmrec_event_decode(group + at);
        if (event.kind == lane->profiler->words.ids[MMREC_WORD_HIGH_BITS])
            high_bits = event.a << 48;
        else if (event.kind == lane->profiler->words.ids[MMREC_WORD_TIME])
            time = mmrec_lane_epoch(lane) + event.a;
    }
    struct mmrec_side_node *node = mmrec_sums_find_points(lane, type, event.id);
    if (!node)
        return false;
    if (type == MM_SUM_VALUES)
        add_value(node, high_bits | event.a, time);
    else if (type == MM_SUM_COUNTS)
        mmrec_word_add(&node->total, high_bits | event.a);
    mmrec_word_add(&node->calls, 1);
    return true;
}

int mmrec_sums_store(struct mmrec_lane *lane, const unsigned char *group, uint32_t size)
{
    struct mmrec_sums *sums = lane->sums;
    const uint64_t *words = lane->profiler->words.ids;
    const unsigned char *last = group + size - MMREC_EVENT_SIZE;
    uint64_t kind = mmrec_get(last, 8);
    if (kind == words[MMREC_WORD_THREAD_NAME] && !lane->is_shared &&
        mmrec_get(last + 16, 4) == lane->thread) {
        if (mmrec_word_get(&sums->table->thread) == lane->thread)
            mmrec_word_set(&sums->table->name, mmrec_get(last + 8, 8));
        return 0;
    }
    enum mm_sum_type type = kind == words[MMREC_WORD_INSTANT] ? MM_SUM_INSTANTS
                            : kind == words[MMREC_WORD_VALUE] ? MM_SUM_VALUES
                                                              : MM_SUM_COUNTS;
    bool is_point = type != MM_SUM_COUNTS || kind == words[MMREC_WORD_COUNT];
    if (is_point && !add_point(lane, type, group, size))
        return mmrec_lane_lose(lane);
    if (sums->ring.capacity && kind != words[MMREC_WORD_COUNT])
        return mmrec_ring_append(lane, group, size, NULL, 0) ? 0 : -ENOBUFS;
    if (is_point || kind == lane->scope_kind ||
        mmrec_lane_append(lane, MM_STREAM_EVENTS, group, size))
        return 0;
    return mmrec_lane_lose(lane);
}

/* A handler's scopes are stored as they end, so going backward meets each before those inside it.
 * They borrow the parts of the path and of hook_marks above the open scopes. */
void mmrec_sums_add_scopes(struct mmrec_lane *lane, const unsigned char *groups, uint32_t size)
{
    struct mmrec_sums *sums = lane->sums;
    const uint32_t base =
        (uint32_t)mmrec_smaller(lane->shared->depth, MMREC_DEEPEST_PATH - size / MMREC_EVENT_SIZE);
    uint64_t *starts = sums->hook_marks + base, epoch = mmrec_lane_epoch(lane);

    uint64_t end = mmrec_word_get(&sums->table->end);

    for (uint32_t at = size, open = 0; at;) {
        struct mmrec_raw_event event = mmrec_event_decode(groups + (at -= MMREC_EVENT_SIZE));
        if (event.kind != lane->scope_kind)
            continue;
        while (open && event.a < starts[open - 1])
            open--;
        struct mmrec_sum_node *node = mmrec_sums_find_slowly(lane, base + open, event.id);
        end = epoch + event.b > end ? epoch + event.b : end;
        uint64_t duration = event.b - event.a;
        mmrec_word_set(&sums->table->end, end);
        mmrec_sums_add_call((struct mmrec_sum_call){sums, sums->side, node, MMREC_MOST_FRAMES, 0},
                            duration, duration);
        add_rest(lane, node, base + open, duration, duration, false);
        starts[open++] = event.a;
        sums->path[base + open] = node;
    }
}
