/* Numbers distinct stacks, each of which is a parent stack and one more frame. What a frame's
 * number means is up to the user. Stacks count up from NO_STACK + 1, so each follows its parent.
 *
 * The table is searched for every interval and for every frame of every sample, so it is written by
 * hand. The new part of a stack gets consecutive numbers, so many stacks directly follow their
 * parents and are found there. Only the others are hashed. */
#ifndef DECODER_MODEL_STACK_TABLE_H
#define DECODER_MODEL_STACK_TABLE_H

#include "decoder/base/hash.h"
#include "decoder/model/model.h"

struct stack_table {
    uint64_t *keys; /* by stack; those of NO_STACK and of `last` + 1 match no search */
    size_t capacity;
    uint32_t last;   /* the newest stack, and so the number of stacks */
    uint32_t *slots; /* stacks, open-addressed, at most half full */
    unsigned slot_bits;
    uint32_t used_slots;
};

void stack_table_init(struct stack_table *table);
void stack_table_finish(struct stack_table *table);
/* Frees what only finding and adding need. Parents and frames can still be read. */
void stack_table_seal(struct stack_table *table);

/* Adds a stack that stack_table_find() did not find. */
uint32_t stack_table_add(struct stack_table *table, uint32_t parent, uint32_t frame);
/* Finds or adds the stack that has these frames, innermost first. */
uint32_t stack_table_intern_frames(struct stack_table *table, const uint32_t *frames, size_t count);

static inline uint64_t stack_table_key(uint32_t parent, uint32_t frame)
{
    return parent * (UINT64_C(1) << 32) | frame;
}

static inline uint32_t stack_table_parent(const struct stack_table *table, uint32_t stack)
{
    return (uint32_t)(table->keys[stack] >> 32);
}

static inline uint32_t stack_table_frame(const struct stack_table *table, uint32_t stack)
{
    return (uint32_t)table->keys[stack];
}

/* The slot that has the stack with this key, or else the empty one where that stack belongs. */
static inline uint32_t *stack_table_slot(const struct stack_table *table, uint64_t key)
{
    size_t at = hash_to_bits(key, table->slot_bits);
    while (table->keys[table->slots[at]] != key && table->slots[at] != NO_STACK)
        at = (at + 1) & (((size_t)1 << table->slot_bits) - 1);
    return &table->slots[at];
}

/* NO_STACK if the table has no such stack. */
static inline uint32_t stack_table_find(const struct stack_table *table, uint32_t parent,
                                        uint32_t frame)
{
    const uint64_t key = stack_table_key(parent, frame);
    return table->keys[(size_t)parent + 1] == key ? parent + 1 : *stack_table_slot(table, key);
}

static inline uint32_t stack_table_intern(struct stack_table *table, uint32_t parent,
                                          uint32_t frame)
{
    const uint32_t stack = stack_table_find(table, parent, frame);
    return G_LIKELY(stack != NO_STACK) ? stack : stack_table_add(table, parent, frame);
}

#endif
