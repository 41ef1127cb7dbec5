#include "counters/translator/counting/contexts.h"

#include <stdatomic.h>

/* mmrec-counters(7) states these bounds. */
enum {
    /* A ledger has this many full contexts before any is a lump. */
    FIRST_FREE_CONTEXTS = 4096,
    LATER_FREE_CONTEXTS = 512,
    DEEPEST_CONTEXT = 256,
    MOST_SLOT_BYTES = 48 << 20, /* in the full contexts of a process */
    /* Threads that start after either of these share their ledgers. */
    OWN_LEDGERS = 256,
    OWN_LEDGER_BYTES = 32 << 20,
    /* Each promotion takes more than the one before, so N instructions make at most the square
     * root of 2 N / PROMOTION_STEP of them. */
    FIRST_PROMOTION = 4096,
    PROMOTION_STEP = 128,
    /* Flat contexts carry less often. That only lets a lump be promoted while it runs. */
    FLAT_PATIENCE = 4,
};

static struct ledger *free_ledgers;
static uint32_t ledger_count, promotions;
static uint64_t slot_bytes;

/* The word before a context's slots points to that context. */
static struct exact_context *find_owner(const uint64_t *slots)
{
    return (struct exact_context *)slots[-1];
}

static void give_slots(struct exact_context *context, uint64_t *memory)
{
    memory[0] = (uint64_t)context;
    context->slots = memory + 1;
}

static size_t measure_slots(const struct region *region)
{
    return (1 + (region ? region->capacity : EXACT_FIRST_SLOT)) * sizeof(uint64_t);
}

static struct exact_context *add_context(struct ledger *ledger, struct exact_context fields)
{
    static const struct entry no_entry;
    const bool has_slots = fields.kind == EXACT_CONTEXT_FULL || fields.kind == EXACT_CONTEXT_FLAT;
    struct exact_context *context =
        link_take_memory(sizeof fields + (has_slots ? measure_slots(fields.code) : 0));
    *context = fields;
    context->entry = &no_entry;
    context->region = fields.code ? fields.code->number : 0;
    context->older = ledger->shared->newest;
    if (has_slots)
        give_slots(context, (uint64_t *)(context + 1));
    /* mmrec may read the ledger at any time. */
    atomic_store_explicit(&ledger->shared->newest, context, memory_order_release);
    return context;
}

void contexts_open_ledger(struct thread *thread)
{
    struct ledger *ledger = free_ledgers;
    if (ledger) {
        free_ledgers = ledger->next_free;
    } else {
        ledger = memory_take(sizeof *ledger);
        ledger->shared = link_take_memory(sizeof *ledger->shared);
        ledger->free_count = ledger_count ? LATER_FREE_CONTEXTS : FIRST_FREE_CONTEXTS;
        ledger->is_pooled = ledger_count++ >= OWN_LEDGERS ||
                            (uint64_t)ledger->shared > EXACT_MEMORY_ADDRESS + OWN_LEDGER_BYTES;

        ledger->roots[0] = add_context(ledger, (struct exact_context){.kind = EXACT_CONTEXT_FULL});
        ledger->roots[1] =
            add_context(ledger, (struct exact_context){.kind = EXACT_CONTEXT_FLAT, .is_hidden = 1});
        const struct exact_event event = {thread->number, ledger->is_pooled, 0,
                                          (uint64_t)ledger->shared};
        link_put(EXACT_LEDGER, &event, sizeof event, NULL, 0);
    }
    thread->ledger = ledger;
    thread->contexts = &ledger->contexts;
}

void contexts_close_ledger(struct thread *thread)
{
    if (!thread->ledger->is_pooled)
        return;
    thread->ledger->next_free = free_ledgers;
    free_ledgers = thread->ledger;
}

void contexts_forget_ledgers(void)
{
    free_ledgers = NULL;
    ledger_count = promotions = 0;
    slot_bytes = 0;
}

static struct exact_context *find_total(struct ledger *ledger, struct region *region,
                                        bool is_hidden)
{
    const void *owner = &ledger->roots[is_hidden]->total;
    struct exact_context *total = table_find(&ledger->contexts, owner, region->extent.name);
    if (!total) {
        total = add_context(ledger, (struct exact_context){.kind = EXACT_CONTEXT_TOTAL,
                                                           .code = region,
                                                           .is_hidden = is_hidden});
        table_put(&ledger->contexts, &total->link, owner, region->extent.name);
    }
    return total;
}

struct exact_context *contexts_find_flat(struct ledger *ledger, struct region *region,
                                         bool is_hidden)
{
    const void *owner = ledger->roots[is_hidden];
    struct exact_context *flat = table_find(&ledger->contexts, owner, region->number);
    if (!flat) {
        flat = add_context(ledger, (struct exact_context){
                                       .kind = EXACT_CONTEXT_FLAT,
                                       .code = region,
                                       .is_hidden = is_hidden,
                                       .total = find_total(ledger, region, is_hidden),
                                   });
        table_put(&ledger->contexts, &flat->link, owner, region->number);
        contexts_arm(flat);
    }
    return flat;
}

static bool has_room(void)
{
    return slot_bytes < MOST_SLOT_BYTES && !(settings & EXACT_NO_STACKS);
}

static bool may_be_full(const struct exact_context *context)
{
    return context->depth <= DEEPEST_CONTEXT && has_room();
}

static struct exact_context *add_callee(struct ledger *ledger, struct exact_context *caller,
                                        uint64_t slot, struct region *region)
{
    struct exact_context fields = {
        .parent = caller,
        .code = region,
        .slot = (uint32_t)(slot / sizeof(uint64_t)),
        .depth = (uint16_t)(caller->depth + 1),
        .kind = caller->kind == EXACT_CONTEXT_FULL ? EXACT_CONTEXT_LUMP : EXACT_CONTEXT_ALIAS,
        .is_hidden = caller->is_hidden,
        .total = find_total(ledger, region, caller->is_hidden),
    };
    if (fields.kind == EXACT_CONTEXT_LUMP && ledger->free_count && may_be_full(&fields)) {
        fields.kind = EXACT_CONTEXT_FULL;
        ledger->free_count--;
        slot_bytes += measure_slots(region);
    } else {
        fields.slots = contexts_find_flat(ledger, region, caller->is_hidden)->slots;
        contexts_arm(&fields);
    }
    return add_context(ledger, fields);
}

struct exact_context *contexts_find(struct ledger *ledger, uint64_t *slots, uint64_t slot,
                                    struct region *region, uint64_t target, enum lookup lookup)
{
    struct exact_context *caller = find_owner(slots);
    struct exact_context **place = (struct exact_context **)(slots + slot / sizeof *slots);
    struct exact_context *first = *place, *context;
    if (caller->kind != EXACT_CONTEXT_FULL && lookup != LOOKUP_BY_TARGET) {
        context = contexts_find_flat(ledger, region, caller->is_hidden);
    } else if (first && first->code == region &&
               (lookup != LOOKUP_BY_TARGET || first->link.key == target)) {
        return first;
    } else if (!(context = table_find(&ledger->contexts, place, target)) ||
               context->code != region) {
        context = add_callee(ledger, caller, slot, region);
        context->link.key = target;
        if (lookup == LOOKUP_NEVER || (first && !first->code->is_retired))
            table_put(&ledger->contexts, &context->link, place, target);
    }
    if (lookup == LOOKUP_BY_REGION ||
        (lookup == LOOKUP_BY_TARGET && (!first || first->code->is_retired)))
        *place = context;
    return context;
}

void contexts_add_stop(struct ledger *ledger, const uint64_t *slots, const struct block *block,
                       unsigned done)
{
    const uint64_t key = (uint64_t)block->number << 8 | done;
    struct exact_context *stop = table_find(&ledger->contexts, slots - 1, key);
    if (!stop) {
        stop = add_context(ledger, (struct exact_context){.link.key = key,
                                                          .kind = EXACT_CONTEXT_STOP,
                                                          .parent = find_owner(slots)});
        table_put(&ledger->contexts, &stop->link, slots - 1, key);
    }
    stop->cost++;
}

static uint64_t find_threshold(void)
{
    return FIRST_PROMOTION + (uint64_t)PROMOTION_STEP * promotions;
}

bool contexts_is_dear(const struct exact_context *context, uint64_t running)
{
    return context->kind == EXACT_CONTEXT_LUMP && may_be_full(context) &&
           context->merged + context->cost + running >= find_threshold();
}

void contexts_promote(struct exact_context *lump)
{
    const size_t size = measure_slots(lump->code);
    give_slots(lump, link_take_memory(size));
    slot_bytes += size;
    promotions++;
    lump->merged += lump->cost;
    lump->kind = EXACT_CONTEXT_FULL;
    lump->cost = 0;
}

void contexts_arm(struct exact_context *context)
{
    const uint64_t recorded = context->merged + context->cost, threshold = find_threshold();
    const bool is_lump = context->kind == EXACT_CONTEXT_LUMP;
    if (context->is_hidden || !has_room() || (is_lump && !may_be_full(context)))
        context->cost = 0;
    else
        context->cost = is_lump ? recorded - threshold : -(FLAT_PATIENCE * threshold);
    context->merged = recorded - context->cost;
}
