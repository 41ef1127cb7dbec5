#include "recorder/lanes/open_texts.h"

#include "recorder/lanes/dynamic_label.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"

enum {
    MOST_LABELS = 4096, /* for each lane; further ones add up as MM_LABEL_OTHER */
    SLOT_BITS = 13,
    LONGEST_FIELDS = MMREC_LONGEST_OPEN_TEXT - MMREC_LABEL_MARGIN,
};

/* Few of its pages are ever touched. */
struct mmrec_label_table {
    uint32_t count;
    uint32_t filled;
    struct label_slot {
        mmrec_string id; /* or 0 */
        uint32_t start;
        uint32_t length;
    } slots[1 << SLOT_BITS];
    unsigned char bytes[MOST_LABELS * LONGEST_FIELDS];
};

struct label_search {
    struct mmrec_lane *lane;
    const unsigned char *text;
    uint32_t length;
    uint64_t hash;
};

static inline struct label_slot *find_slot(struct mmrec_label_table *table,
                                           const struct label_search *search)
{
    for (size_t at = (size_t)(search->hash >> (64 - SLOT_BITS));;
         at = (at + 1) % (1 << SLOT_BITS)) {
        struct label_slot *slot = &table->slots[at];
        if (!slot->id || (slot->length == search->length &&
                          memcmp(table->bytes + slot->start, search->text, slot->length) == 0))
            return slot;
    }
}

static void add_label(void *context)
{
    const struct label_search *search = context;
    struct mmrec_sums *sums = search->lane->sums;
    if (!sums->labels && !(sums->labels = mmrec_system_map(sizeof *sums->labels)))
        return;
    struct mmrec_label_table *table = sums->labels;
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, search->lane, true);
    memcpy(table->bytes + table->filled, search->text, search->length);
    struct label_slot *slot = find_slot(table, search);
    const char *label = (const char *)table->bytes + table->filled;
    mmrec_string_writer_add(&text, label, search->length);
    mmrec_string id = mmrec_string_writer_store(&text);
    if (id == MMREC_NO_STRING) {
        table->count = MOST_LABELS;
        return;
    }
    *slot = (struct label_slot){id, table->filled, search->length};
    table->filled += search->length;
    table->count++;
}

static inline mmrec_string find_label(struct label_search *search)
{
    const struct mmrec_sums *sums = search->lane->sums;
    mmrec_string id = sums->labels ? find_slot(sums->labels, search)->id : 0;
    if (MMREC_UNLIKELY(!id) && (!sums->labels || sums->labels->count < MOST_LABELS) &&
        mmrec_lane_serial(search->lane)) {
        mmrec_shield_run(add_label, search);
        id = sums->labels ? find_slot(sums->labels, search)->id : 0;
    }
    return id ? id : sums->other_label;
}

/* For a field that is NULL, too long, or has bad bytes. */
MMREC_OWN_FRAME static struct mmrec_dynamic_label add_awkward_field(struct mmrec_dynamic_label text,
                                                                    const char *field)
{
    const unsigned char *bytes = (const unsigned char *)(field ? field : "(null)");
    if (text.end > text.limit)
        return text;
    size_t room = (size_t)(text.limit - text.end);
    size_t length = mmrec_fitting_length(bytes, strnlen((const char *)bytes, room + 1), room);
    for (size_t i = 0; i < length; i++) {
        bool is_bad = bytes[i] >= MM_STRING_REFERENCE || bytes[i] == MM_ARGUMENT_SEPARATOR;
        *text.end++ = is_bad ? MMREC_BAD_BYTE : bytes[i];
        text.hash = mmrec_hash_word(text.hash, bytes[i]);
    }
    *text.end++ = MM_ARGUMENT_SEPARATOR;
    return text;
}

mmrec_string mmrec_open_texts_add(struct mmrec_lane *lane, const char *const *fields, size_t count,
                                  const int64_t *number)
{
    struct mmrec_sums *sums = lane->sums;
    /* There is always room to spell a text, since the last MMREC_LONGEST_OPEN_TEXT bytes are never
     * kept. */
    unsigned char *start = sums->side->texts + sums->text_top;
    struct mmrec_dynamic_label text = {start, start, start + LONGEST_FIELDS, 0};
    struct label_search search = {lane, start, 0, 0};
    for (size_t i = 0; i < count; i++) {
        if (!mmrec_dynamic_label_add_field(&text, fields[i]))
            text = add_awkward_field(text, fields[i]);
        if (i == 0) {
            search.length = (uint32_t)(text.end - start) - 1;
            search.hash = text.hash;
        }
    }
    if (number)
        mmrec_dynamic_label_end_with(&text, *number);
    mmrec_string id = find_label(&search);
    uint64_t length = (uint64_t)(text.end - start) - 1;

    bool is_kept = (length > search.length || id == sums->other_label) &&
                   sums->text_top + length <= sizeof sums->side->texts - MMREC_LONGEST_OPEN_TEXT;
    sums->next_text = is_kept ? (uint64_t)sums->text_top << 48 | length << 32 : 0;
    return id;
}

uint64_t mmrec_open_texts_find_trigger(const struct mmrec_sums *sums,
                                       const struct mmrec_profiler *profiler, mmrec_string id)
{
    const struct mmrec_ring_triggers *triggers = profiler->ring.triggers;
    const struct mmrec_label_table *table = sums->labels;
    if (!triggers || !triggers->rules.count)
        return MMREC_NO_TRIGGER;
    if (id == sums->other_label)
        return mmrec_triggers_lowest(&triggers->rules);
    for (size_t at = 0; table && at < 1 << SLOT_BITS; at++)
        if (table->slots[at].id == id)
            return mmrec_triggers_find(&triggers->rules,
                                       (const char *)table->bytes + table->slots[at].start,
                                       table->slots[at].length);
    return mmrec_ring_find_trigger(profiler, id);
}

void mmrec_open_texts_finish(struct mmrec_sums *sums)
{
    mmrec_system_unmap(sums->labels, sizeof *sums->labels);
}
