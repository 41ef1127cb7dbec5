#include "tools/record/exact/counts.h"

/* Consecutive instructions of a block that have one location. */
struct stretch {
    uint32_t line; /* an index in the plan's `lines` */
    uint32_t count;
};

struct planned_block {
    struct mapped_block mapped;
    uint32_t parent; /* an index in the plan, or NO_BLOCK */
    uint32_t first_stretch, end_stretch;
};

struct planned_slot {
    uint32_t use;
    uint32_t block, target; /* indexes in the plan; the second may be NO_BLOCK */
};

#define NO_BLOCK UINT32_MAX
#define SMALL_LUMP_PART 50000

/* What all the contexts of one region share. */
struct plan {
    struct planned_block *blocks;
    struct planned_slot *slots;
    GArray *stretches;
    GArray *lines; /* of const struct location * */
    builder_location function;
};

struct writer {
    struct builder *builder;
    const struct ledgers *ledgers;
    struct code_names *names;
    uint32_t process;
    struct plan *plans;     /* by region, made on first use */
    builder_stack *callers; /* by context, plus 1; or 0 until it is needed */
    GHashTable *line_indexes;
    GArray *runs, *entering, *line_costs; /* of int64_t, for one context */
    GArray *costs;                        /* of struct builder_cost, likewise */
    uint64_t total;                       /* of the costs written so far */
};

static const struct ledger_context *find_context(const struct writer *writer, uint32_t index)
{
    return &g_array_index(writer->ledgers->contexts, struct ledger_context, index);
}

/* The function that has a place, without what is inlined there. */
static builder_location store_function(struct writer *writer, uint32_t module, uint64_t place)
{
    struct location location = *code_names_find(writer->names, writer->process, module, place);
    struct source_frame frame = location.frames[location.frame_count - 1];
    frame.line = frame.first_line ? frame.first_line : frame.line;
    location.frames = &frame;
    location.frame_count = 1;
    return builder_add_location(writer->builder, &location);
}

static void add_stretch(struct writer *writer, struct plan *plan, struct planned_block *block,
                        uint64_t place, uint32_t count)
{
    const struct location *location =
        code_names_find(writer->names, writer->process, block->mapped.record.module, place);
    struct stretch *last =
        plan->stretches->len > block->first_stretch
            ? &g_array_index(plan->stretches, struct stretch, plan->stretches->len - 1)
            : NULL;
    if (last && g_array_index(plan->lines, const struct location *, last->line) == location) {
        last->count += count;
        return;
    }
    guint line = GPOINTER_TO_UINT(g_hash_table_lookup(writer->line_indexes, location));
    if (!line) {
        line = g_array_append_val(plan->lines, location)->len;
        g_hash_table_insert(writer->line_indexes, (void *)(uintptr_t)location,
                            GUINT_TO_POINTER(line));
    }
    g_array_append_val(plan->stretches, ((struct stretch){line - 1, count}));
}

static void plan_block(struct writer *writer, struct plan *plan, struct planned_block *block)
{
    const struct code_map *map = writer->ledgers->map;
    const struct mapped_block *mapped = &block->mapped;
    const struct mapped_block *parent = code_map_block(map, mapped->record.parent);
    const uint8_t *lengths = (const uint8_t *)map->lengths->data + mapped->lengths;
    uint64_t place = mapped->record.place;
    block->parent = parent ? parent->index : NO_BLOCK;
    block->first_stretch = plan->stretches->len;
    for (uint32_t i = 0; i + 1 < mapped->count; place += lengths[i++])
        add_stretch(writer, plan, block, place, 1);
    if (mapped->count || mapped->record.extra)
        add_stretch(writer, plan, block, place,
                    (mapped->count > 0) + (uint32_t)mapped->record.extra);
    block->end_stretch = plan->stretches->len;
}

static const struct plan *find_plan(struct writer *writer, uint32_t number)
{
    const struct code_map *map = writer->ledgers->map;
    const struct mapped_region *region = code_map_region(map, number);
    struct plan *plan = &writer->plans[number];
    if (plan->lines || !region)
        return plan;
    *plan = (struct plan){
        .blocks = g_new0(struct planned_block, region->block_count + 1),
        .slots = g_new0(struct planned_slot, region->slot_count),
        .stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
        .lines = g_array_new(FALSE, FALSE, sizeof(const struct location *)),
        .function = store_function(writer, region->record.module, region->record.place),
    };
    g_hash_table_remove_all(writer->line_indexes);
    for (const struct mapped_block *block = code_map_block(map, region->last_block); block;
         block = code_map_block(map, block->earlier)) {
        plan->blocks[block->index].mapped = *block;
        plan_block(writer, plan, &plan->blocks[block->index]);
    }
    struct planned_slot *planned = plan->slots + region->slot_count;
    for (const struct mapped_slot *slot = code_map_slot(map, region->last_slot); slot;
         slot = code_map_slot(map, slot->earlier)) {
        const struct mapped_block *block = code_map_block(map, slot->record.block);
        const struct mapped_block *target =
            slot->record.use == EXACT_SLOT_EDGE ? code_map_block(map, slot->record.target) : NULL;
        *--planned = (struct planned_slot){slot->record.use, block ? block->index : 0,
                                           target ? target->index : NO_BLOCK};
    }
    return plan;
}

/* The line of a block's last instruction, or NO_BLOCK if it has none. */
static uint32_t find_last_line(const struct plan *plan, uint32_t block)
{
    const struct planned_block *planned = &plan->blocks[block];
    return planned->end_stretch > planned->first_stretch
               ? g_array_index(plan->stretches, struct stretch, planned->end_stretch - 1).line
               : NO_BLOCK;
}

static builder_location store_line(struct writer *writer, const struct plan *plan, uint32_t line)
{
    return builder_intern_location(writer->builder,
                                   g_array_index(plan->lines, const struct location *, line));
}

/* The stack of the call sites that lead to a context. */
static builder_stack find_callers(struct writer *writer, uint32_t index)
{
    const struct ledger_context *context = find_context(writer, index);
    const struct ledger_context *parent = find_context(writer, context->parent);
    const struct mapped_region *region = code_map_region(writer->ledgers->map, parent->region);
    if (!region)
        return context->slot == EXACT_SLOT_CUT_STACK
                   ? builder_push(writer->builder, 0,
                                  builder_intern_frame(writer->builder, MM_FRAME_CUT, CODE_OF_USER))
                   : 0;
    if (!writer->callers[index]) {
        const struct plan *plan = find_plan(writer, parent->region);
        const uint32_t line =
            context->slot >= EXACT_FIRST_SLOT && context->slot < region->slot_count
                ? find_last_line(plan, plan->slots[context->slot].block)
                : NO_BLOCK;
        /* Parents come first, so theirs are known. */
        const builder_stack above = writer->callers[context->parent];
        writer->callers[index] =
            1 + builder_push(writer->builder,
                             above ? above - 1 : find_callers(writer, context->parent),
                             line == NO_BLOCK ? plan->function : store_line(writer, plan, line));
    }
    return writer->callers[index] - 1;
}

static int64_t *clear(GArray *numbers, size_t count)
{
    g_array_set_size(numbers, (guint)count + 1);
    return memset(numbers->data, 0, count * sizeof(int64_t));
}

/* Adds `runs` for each instruction of a block but the first `skipped`. */
static void add_runs(const struct plan *plan, uint32_t block, uint32_t skipped, int64_t runs,
                     int64_t *line_costs)
{
    for (uint32_t i = plan->blocks[block].first_stretch; i < plan->blocks[block].end_stretch; i++) {
        const struct stretch stretch = g_array_index(plan->stretches, struct stretch, i);
        const uint32_t left = stretch.count - MIN(skipped, stretch.count);
        skipped -= stretch.count - left;
        line_costs[stretch.line] =
            (int64_t)((uint64_t)line_costs[stretch.line] + (uint64_t)runs * left);
    }
}

/* Fills `runs` and `line_costs`. Damaged counters may wrap, so the sums are unsigned. */
static void solve(struct writer *writer, const struct ledger_context *context,
                  const struct mapped_region *region, const struct plan *plan)
{
    uint64_t *runs = (uint64_t *)clear(writer->runs, region->block_count);
    uint64_t *entering = (uint64_t *)clear(writer->entering, region->block_count);
    int64_t *line_costs = clear(writer->line_costs, plan->lines->len);
    for (uint32_t i = EXACT_FIRST_SLOT; i < region->slot_count; i++) {
        const struct planned_slot slot = plan->slots[i];
        const uint64_t count = context->slots[i];
        if (slot.use == EXACT_SLOT_EDGE) {
            runs[slot.block] += count;
            if (slot.target != NO_BLOCK)
                entering[slot.target] += count;
        } else if (slot.use == EXACT_SLOT_REPEAT && find_last_line(plan, slot.block) != NO_BLOCK) {
            ((uint64_t *)line_costs)[find_last_line(plan, slot.block)] += count;
        }
    }
    for (uint32_t i = context->stops; i;) {
        const struct block_stop stop = g_array_index(writer->ledgers->stops, struct block_stop, i);
        const struct mapped_block *block = code_map_block(writer->ledgers->map, stop.block);
        if (block) {
            runs[block->index] += stop.count;
            if (stop.done < block->count)
                add_runs(plan, block->index, stop.done, (int64_t)-stop.count, line_costs);
        }
        i = stop.next;
    }
    for (uint32_t i = region->block_count; i--;) {
        if (plan->blocks[i].parent != NO_BLOCK)
            runs[plan->blocks[i].parent] += runs[i] - entering[i];
        if (runs[i])
            add_runs(plan, i, 0, (int64_t)runs[i], line_costs);
    }
}

/* A thread that was killed between two counters leaves its last few blocks 1 short, and so perhaps
 * below 0. */
static void write_context(struct writer *writer, uint32_t index)
{
    const struct ledger_context *context = find_context(writer, index);
    const struct mapped_region *region = code_map_region(writer->ledgers->map, context->region);
    const struct plan *plan = find_plan(writer, context->region);
    if (!region)
        return;
    solve(writer, context, region, plan);
    g_array_set_size(writer->costs, 0);
    for (uint32_t line = 0; line < plan->lines->len; line++) {
        const int64_t cost = g_array_index(writer->line_costs, int64_t, line);
        writer->total += (uint64_t)MAX(cost, 0);
        if (cost > 0)
            g_array_append_val(writer->costs, ((struct builder_cost){store_line(writer, plan, line),
                                                                     (uint64_t)cost}));
    }
    if (!writer->costs->len)
        return;
    const bool is_flat = context->kind == EXACT_CONTEXT_FLAT;
    struct builder_counts counts = {
        .thread = context->thread,
        .caller = is_flat ? 0 : find_callers(writer, index),
        .is_merged = is_flat,
    };
    uint64_t calls = 0;
    for (uint32_t i = 0; i < region->block_count; i++) {
        const struct exact_block *root = &plan->blocks[i].mapped.record;
        const int64_t runs = g_array_index(writer->runs, int64_t, i);
        if (runs <= 0 || !root->is_call)
            continue;
        if (root->place == region->record.place) {
            calls += (uint64_t)runs;
        } else { /* a page of code without symbols may hold several functions */
            counts.function = store_function(writer, root->module, root->place);
            counts.calls = (uint64_t)runs;
            builder_add_counts(writer->builder, &counts);
        }
    }
    counts.function = plan->function;
    counts.calls = calls;
    counts.costs = (const struct builder_cost *)(void *)writer->costs->data;
    counts.cost_count = writer->costs->len;
    builder_add_counts(writer->builder, &counts);
}

static void write_merged(struct writer *writer, uint32_t index, uint64_t cost)
{
    const struct ledger_context *context = find_context(writer, index);
    const builder_location function = find_plan(writer, context->region)->function;
    builder_add_merged_stack(writer->builder, context->thread,
                             builder_push(writer->builder, find_callers(writer, index), function),
                             cost);
}

/* Most lumps are far too small to see, and would be most of the file. Each of those goes to its
 * caller's merged stack. */
static void write_lumps(struct writer *writer, GHashTable *threads)
{
    const guint count = writer->ledgers->contexts->len;
    uint64_t *costs = g_new0(uint64_t, count);
    for (uint32_t i = count; --i;) {
        const struct ledger_context *context = find_context(writer, i);
        const bool is_small = context->kind == EXACT_CONTEXT_LUMP &&
                              find_context(writer, context->parent)->region &&
                              context->cost < writer->total / SMALL_LUMP_PART;
        if (context->kind <= EXACT_CONTEXT_LUMP && context->region && (int64_t)context->cost > 0)
            costs[is_small ? context->parent : i] += context->cost;
        if (costs[i]) {
            write_merged(writer, i, costs[i]);
            g_hash_table_add(threads, GUINT_TO_POINTER(context->thread));
        }
    }
    g_free(costs);
}

static void write_all(struct writer *writer)
{
    g_autoptr(GHashTable) merging = g_hash_table_new(NULL, NULL); /* threads */
    for (uint32_t i = 1; i < writer->ledgers->contexts->len; i++)
        if (find_context(writer, i)->slots)
            write_context(writer, i);
    write_lumps(writer, merging);
    for (uint32_t i = 1; i < writer->ledgers->contexts->len; i++) {
        const struct ledger_context *context = find_context(writer, i);
        if (context->kind == EXACT_CONTEXT_TOTAL && context->cost &&
            g_hash_table_contains(merging, GUINT_TO_POINTER(context->thread)))
            builder_add_function_total(writer->builder, context->thread,
                                       find_plan(writer, context->region)->function, context->cost);
    }
}

void counts_write(struct builder *builder, const struct ledgers *ledgers, struct code_names *names,
                  uint32_t process)
{
    struct plan *plans = g_new0(struct plan, ledgers->map->regions->len);
    builder_stack *callers = g_new0(builder_stack, ledgers->contexts->len);
    g_autoptr(GHashTable) line_indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) entering = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) line_costs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(struct builder_cost));
    write_all(&(struct writer){builder, ledgers, names, process, plans, callers, line_indexes, runs,
                               entering, line_costs, costs, 0});
    for (guint i = 0; i < ledgers->map->regions->len; i++) {
        g_free(plans[i].blocks);
        g_free(plans[i].slots);
        g_clear_pointer(&plans[i].stretches, g_array_unref);
        g_clear_pointer(&plans[i].lines, g_array_unref);
    }
    g_free(plans);
    g_free(callers);
}
