/* Turns the side file's tables into the strings of recorder/format/sums.h. Scopes that are still
 * open add the time that they have had. At the end they are unfinished calls; in a period they are
 * no calls yet. */
#include <errno.h>

#include "recorder/os/system.h"
#include "recorder/store/trailer_pages.h"

enum {
    STRING_SIZE = 32 << 10,
    LONGEST_RECORD = (1 + MM_LONGEST_SUM_RECORD) * MM_LONGEST_PACKED_NUMBER,
};

struct node_copy {
    const struct mmrec_side_node *side;
    uint64_t calls, unfinished, total, cut, least, most;
};

struct sums_writer {
    struct mmrec_trailer_pages *pages;
    const struct mmrec_side_view *view;
    bool has_scopes;
    uint64_t allowance; /* of bytes to visit, against a file whose links form a loop */

    /* The table in hand. */
    const struct mmrec_side_table *table;
    uint64_t table_offset;
    uint64_t begin, end;
    uint64_t thread_record[MM_LONGEST_SUM_RECORD];
    bool lacks_thread_record;
    struct node_copy *nodes; /* from 1 */
    uint32_t node_count, node_room;
    struct mmrec_open_scopes scopes;

    size_t size;
    char text[STRING_SIZE];
};

static uint64_t read_word(const struct sums_writer *writer, const mmrec_side_word *word)
{
    return mmrec_side_read(writer->view, word);
}

static void end_string(struct sums_writer *writer)
{
    if (writer->size)
        writer->pages->trailer->verdict.sums =
            mmrec_trailer_add_string(writer->pages, writer->text, writer->size);
    writer->size = 0;
}

static void pack_record(struct sums_writer *writer, enum mm_sum_type type, const uint64_t *numbers)
{
    if (writer->size + LONGEST_RECORD > STRING_SIZE)
        end_string(writer);
    char *at = writer->text + writer->size;
    if (!writer->size)
        at = mm_pack_number(at, writer->pages->trailer->verdict.sums);
    at = mm_pack_number(at, type);
    for (size_t i = 0; i < mm_sum_record_length(type); i++)
        at = mm_pack_number(at, numbers[i]);
    writer->size = (size_t)(at - writer->text);
}

static void add_record(struct sums_writer *writer, enum mm_sum_type type, const uint64_t *numbers)
{
    if (writer->lacks_thread_record)
        pack_record(writer, MM_SUM_THREAD, writer->thread_record);
    writer->lacks_thread_record = false;
    pack_record(writer, type, numbers);
}

typedef void record_visitor(struct sums_writer *writer, const void *record, uint64_t size);

static int visit_records(struct sums_writer *writer, record_visitor *visit)
{
    uint64_t offset = writer->table_offset + offsetof(struct mmrec_side_table, first_block);
    while (offset) {
        const struct mmrec_side_block *block =
            mmrec_side_locate(writer->view, offset, sizeof *block);
        uint64_t filled = block ? read_word(writer, &block->filled) : 0;
        if (!block || filled >= writer->allowance ||
            !mmrec_side_locate(writer->view, offset + sizeof *block, (size_t)filled))
            return -EBADMSG;
        writer->allowance -= filled + 1;
        for (uint64_t at = 0, size; at + sizeof size <= filled; at += size) {
            const void *record = (const unsigned char *)(block + 1) + at;
            size = read_word(writer, record);
            if (size < sizeof(struct mmrec_side_node) || size % sizeof size || size > filled - at)
                return -EBADMSG;
            visit(writer, record, size);
        }
        offset = read_word(writer, &block->next);
    }
    return 0;
}

static void copy_node(struct sums_writer *writer, const void *record, uint64_t size)
{
    const struct mmrec_side_node *side = record;
    if (size != sizeof *side || writer->node_count == writer->node_room)
        return;
    struct node_copy *node = &writer->nodes[++writer->node_count];
    node->side = side;
    node->calls = read_word(writer, &side->calls);
    node->total = read_word(writer, &side->total);
    node->unfinished = read_word(writer, &side->unfinished);
    node->cut = read_word(writer, &side->cut);
    /* Each period has its own least and most. */
    node->least = mmrec_trailer_report(writer->pages, &side->least, UINT64_MAX);
    node->most = mmrec_trailer_report(writer->pages, &side->most, 0);
}

static struct node_copy *find_open_node(const struct sums_writer *writer, uint32_t depth)
{
    uint32_t number = mmrec_open_node(writer->scopes.frames[depth].entry);
    return number && number <= writer->node_count ? &writer->nodes[number] : NULL;
}

static int add_open_scopes(void *context, const struct mmrec_side_lane *lane)
{
    struct sums_writer *writer = context;
    const struct mmrec_side_summing *summing = mmrec_side_find_summing(writer->view, lane);
    if (!summing || read_word(writer, &summing->table) != writer->table_offset)
        return 0;
    struct mmrec_open_scopes *scopes = &writer->scopes;
    mmrec_open_scopes_copy(scopes, writer->view, lane);
    bool is_end = writer->pages->trailer->purpose == MMREC_FOR_END;
    uint64_t end = mmrec_larger(writer->pages->time, scopes->last_time);
    for (uint32_t depth = scopes->depth; depth--;) {
        struct node_copy *node = find_open_node(writer, depth);
        uint64_t start = scopes->frames[depth].start;
        if (node && scopes->frames[depth].entry & MMREC_OPEN_ENDED) {
            /* A thread that runs on completes the node itself, and has moved on from these two. */
            if (is_end && read_word(writer, &summing->redo_calls) - node->calls <= 1) {
                node->calls = read_word(writer, &summing->redo_calls);
                node->total = read_word(writer, &summing->redo_total);
            }
            node = NULL;
        }
        if (!node) {
            scopes->frames[depth].entry = 0;
            continue;
        }
        writer->end = end = mmrec_larger(end, start);
        node->total += end - start;
        struct node_copy *outer = depth ? find_open_node(writer, depth - 1) : NULL;
        if (outer && read_word(writer, &node->side->type) != MM_SUM_STACK)
            outer->cut += end - start;
        scopes->frames[depth].start = end - start;
        if (is_end) {
            node->calls++;
            node->unfinished++;
            node->least = mmrec_smaller(node->least, end - start);
            node->most = mmrec_larger(node->most, end - start);
        }
    }
    scopes->depth = is_end ? scopes->depth : 0;
    return 0;
}

static void add_stack(struct sums_writer *writer, const struct node_copy *node,
                      enum mm_sum_type type)
{
    struct mmrec_trailer_pages *pages = writer->pages;
    const struct mmrec_side_node *side = node->side;
    uint64_t early = mmrec_smaller(read_word(writer, &side->early), node->total);
    add_record(
        writer, type,
        MM_SUM_NUMBERS(read_word(writer, &side->id), read_word(writer, &side->parent),
                       mmrec_trailer_take_gain(pages, node->calls, &side->reported_calls),
                       mmrec_trailer_take_gain(pages, node->unfinished, &side->reported_unfinished),
                       mmrec_trailer_take_gain(pages, node->total - early, &side->reported_total),
                       mmrec_trailer_take_gain(pages, node->cut, &side->reported_cut), node->least,
                       node->most, early));
}

static uint64_t subtract_doubles(uint64_t first, uint64_t second)
{
    double numbers[2];
    memcpy(numbers, (uint64_t[]){first, second}, sizeof numbers);
    numbers[0] -= numbers[1];
    memcpy(&first, numbers, sizeof first);
    return first;
}

static void add_points(struct sums_writer *writer, const struct node_copy *node,
                       enum mm_sum_type type)
{
    struct mmrec_trailer_pages *pages = writer->pages;
    const struct mmrec_side_node *side = node->side;
    bool is_snapshot = pages->trailer->purpose == MMREC_FOR_SNAPSHOT;
    uint64_t before = is_snapshot ? 0 : read_word(writer, &side->reported_total);
    mmrec_trailer_report(pages, &side->reported_total, node->total);
    add_record(writer, type,
               MM_SUM_NUMBERS(read_word(writer, &side->id),
                              mmrec_trailer_take_gain(pages, node->calls, &side->reported_calls),
                              type == MM_SUM_VALUES ? subtract_doubles(node->total, before)
                                                    : node->total - before,
                              node->least, node->most, read_word(writer, &side->early),
                              mmrec_trailer_shift(pages, read_word(writer, &side->cut))));
}

static void add_buckets(struct sums_writer *writer, const void *record, uint64_t size)
{
    const struct mmrec_side_octave *octave = record;
    const size_t counts_size = MMREC_OCTAVE_SIZE * sizeof *octave->counts;
    if (size < sizeof *octave + counts_size)
        return;
    bool has_label = false;
    for (size_t i = 0; i < MMREC_OCTAVE_SIZE; i++) {
        uint64_t count = read_word(writer, &octave->counts[i]);
        /* After the count: a running thread changes `owed` first, so no call is taken twice. */
        count += read_word(writer, &writer->table->owed) ==
                 mmrec_owed_bucket(read_word(writer, &octave->id),
                                   read_word(writer, &octave->first_bucket) + i);
        if (size >= sizeof *octave + 2 * counts_size)
            count = mmrec_trailer_take_gain(writer->pages, count,
                                            &octave->counts[MMREC_OCTAVE_SIZE + i]);
        if (count && !has_label)
            add_record(writer, MM_SUM_LABEL, MM_SUM_NUMBERS(read_word(writer, &octave->id)));
        if (count)
            add_record(writer, MM_SUM_BUCKET,
                       MM_SUM_NUMBERS(read_word(writer, &octave->first_bucket) + i, count));
        has_label |= count > 0;
    }
}

/* add_open_scopes() has left their durations in place of their starts. */
static void add_unfinished_buckets(struct sums_writer *writer)
{
    for (uint32_t depth = 0; depth < writer->scopes.depth; depth++) {
        const struct node_copy *node = find_open_node(writer, depth);
        if (!node)
            continue;
        add_record(writer, MM_SUM_LABEL, MM_SUM_NUMBERS(read_word(writer, &node->side->id)));
        add_record(writer, MM_SUM_BUCKET,
                   MM_SUM_NUMBERS(mm_bucket_of(writer->scopes.frames[depth].start), 1));
    }
}

static void begin_thread(struct sums_writer *writer)
{
    const struct mmrec_side_table *table = writer->table;
    uint64_t thread = read_word(writer, &table->thread), name = read_word(writer, &table->name);
    uint64_t span = read_word(writer, &table->earlier_span) +
                    (writer->end > writer->begin ? writer->end - writer->begin : 0);
    writer->thread_record[0] = thread;
    writer->thread_record[1] = mmrec_trailer_shift(writer->pages, writer->begin);
    writer->thread_record[2] = mmrec_trailer_take_gain(writer->pages, span, &table->reported_span);
    writer->lacks_thread_record = true;
    if (!name)
        return;
    unsigned char record[MMREC_EVENT_SIZE];
    mmrec_event_encode(record, writer->pages->words->ids[MMREC_WORD_THREAD_NAME], name,
                       (uint32_t)thread, 0, MM_INSTANT_MARK);
    mmrec_trailer_add_events(writer->pages, record, sizeof record);
}

static int write_table(struct sums_writer *writer)
{
    writer->begin = read_word(writer, &writer->table->begin);
    writer->end = read_word(writer, &writer->table->end);
    writer->node_count = writer->scopes.depth = 0;
    int error = visit_records(writer, copy_node);
    if (!error && writer->has_scopes)
        error = mmrec_side_visit_lanes(writer->view, add_open_scopes, writer);
    if (error)
        return error;
    begin_thread(writer);
    for (uint32_t number = 1; number <= writer->node_count; number++) {
        const struct node_copy *node = &writer->nodes[number];
        uint64_t type = read_word(writer, &node->side->type);
        if (type < MM_SUM_STACK || type >= MM_SUM_TYPE_COUNT)
            return -EBADMSG;
        if (type < MM_SUM_INSTANTS && writer->has_scopes)
            add_stack(writer, node, (enum mm_sum_type)type);
        else if (writer->has_scopes || type == MM_SUM_COUNTS)
            add_points(writer, node, (enum mm_sum_type)type);
    }
    add_unfinished_buckets(writer);
    return writer->has_scopes ? visit_records(writer, add_buckets) : 0;
}

int mmrec_trailer_add_sums(struct mmrec_trailer_pages *pages, bool has_scopes)
{
    uint64_t offset = atomic_load(&pages->view->header->first_table);
    if (!offset)
        return 0;
    uint32_t room = (uint32_t)mmrec_smaller(pages->view->size / sizeof(struct mmrec_side_node),
                                            MMREC_MOST_NODES);
    size_t size = sizeof(struct sums_writer) + (room + 1) * sizeof(struct node_copy);
    struct sums_writer *writer = mmrec_system_map(size);
    if (!writer)
        return -ENOMEM;
    writer->pages = pages;
    writer->view = pages->view;
    writer->has_scopes = has_scopes;
    writer->allowance = 2 * (uint64_t)pages->view->size;
    writer->nodes = (void *)(writer + 1);
    writer->node_room = room;
    int error = 0;
    for (size_t left = pages->view->size / MMREC_BLOCK_SIZE; offset && !error; left--) {
        writer->table_offset = offset;
        writer->table = mmrec_side_locate(pages->view, offset, sizeof *writer->table);
        error = writer->table && left ? write_table(writer) : -EBADMSG;
        offset = error ? 0 : read_word(writer, &writer->table->next);
    }
    end_string(writer);
    mmrec_system_unmap(writer, size);
    return error;
}
