#include "decoder/model/stack_table.h"

#define NO_KEY UINT64_MAX /* No stack has the parent UINT32_MAX. */

enum {
    FIRST_CAPACITY = 2,
    FIRST_SLOT_BITS = 3
};

void stack_table_init(struct stack_table *table)
{
    *table = (struct stack_table){
        .keys = g_new(uint64_t, FIRST_CAPACITY),
        .capacity = FIRST_CAPACITY,
        .slots = g_new0(uint32_t, 1 << FIRST_SLOT_BITS),
        .slot_bits = FIRST_SLOT_BITS,
    };
    table->keys[NO_STACK] = table->keys[NO_STACK + 1] = NO_KEY;
}

void stack_table_finish(struct stack_table *table)
{
    g_free(table->keys);
    g_free(table->slots);
}

void stack_table_seal(struct stack_table *table)
{
    g_free(g_steal_pointer(&table->slots));
}

static void grow_slots(struct stack_table *table)
{
    g_free(table->slots);
    table->slots = g_new0(uint32_t, (size_t)1 << ++table->slot_bits);
    const struct stack_table grown = *table; /* a copy, which no store to a slot can alias */
    for (uint32_t stack = NO_STACK + 1; stack <= grown.last; stack++)
        if (stack_table_parent(&grown, stack) != stack - 1)
            *stack_table_slot(&grown, grown.keys[stack]) = stack;
}

/* Adds a stack for each of `frames`, which are innermost first, and returns the innermost. */
static inline uint32_t add_frames(struct stack_table *table, uint32_t parent,
                                  const uint32_t *frames, size_t count)
{
    if (table->last + count + 1 >= table->capacity) {
        table->capacity = 2 * (table->last + count + 1);
        table->keys = g_renew(uint64_t, table->keys, table->capacity);
    }
    if (parent != table->last) {
        if (++table->used_slots >> (table->slot_bits - 1))
            grow_slots(table);
        *stack_table_slot(table, stack_table_key(parent, frames[count - 1])) = table->last + 1;
    }
    for (; count; parent = table->last)
        table->keys[++table->last] = stack_table_key(parent, frames[--count]);
    table->keys[table->last + 1] = NO_KEY;
    return table->last;
}

uint32_t stack_table_add(struct stack_table *table, uint32_t parent, uint32_t frame)
{
    return add_frames(table, parent, &frame, 1);
}

uint32_t stack_table_intern_frames(struct stack_table *table, const uint32_t *frames, size_t count)
{
    uint32_t stack = NO_STACK;
    for (; count; count--) {
        const uint32_t child = stack_table_find(table, stack, frames[count - 1]);
        if (child == NO_STACK)
            return add_frames(table, stack, frames, count);
        stack = child;
    }
    return stack;
}
