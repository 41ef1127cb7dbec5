/* The stacks of several runs in one tree. */
#include "analyzers/compare/stack_union.h"

#include "decoder/base/hash.h"

enum {
    FIRST_PROGRAM = ROOT_NODE + 1
};

/* g_int64_hash() would look at the labels alone, or fold them onto the parents. */
static guint hash_key(const void *key)
{
    return (guint)hash_to_bits(*(const uint64_t *)key, 32);
}

void stack_union_init(struct stack_union *all)
{
    *all = (struct stack_union){
        .stacks = {.nodes = g_array_new(false, true, sizeof(struct node)), .labels = &all->labels},
        .numbers = g_hash_table_new_full(hash_key, g_int64_equal, g_free, NULL),
    };
    g_array_set_size(all->stacks.nodes, 1);
    names_init(&all->labels);
}

void stack_union_finish(struct stack_union *all)
{
    g_array_unref(all->stacks.nodes);
    g_hash_table_unref(all->numbers);
    names_finish(&all->labels);
}

static uint32_t find_or_add(struct stack_union *all, uint32_t parent, const char *text)
{
    struct node node = {.label = names_intern(&all->labels, text), .parent = parent};
    const uint64_t key = (uint64_t)parent << 32 | node.label;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(all->numbers, &key));
    if (number == NO_NODE) {
        number = all->stacks.nodes->len;
        g_array_append_val(all->stacks.nodes, node);
        g_hash_table_insert(all->numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(number));
    }
    return number;
}

static bool has_one_program(const struct stacks *stacks)
{
    unsigned count = 0;
    for (uint32_t number = FIRST_PROGRAM; number < stacks->nodes->len; number++)
        count += stacks_node(stacks, number)->parent == ROOT_NODE;
    return count == 1;
}

uint32_t *stack_union_add(struct stack_union *all, const struct stacks *stacks)
{
    const bool pairs_programs = has_one_program(&all->stacks) && has_one_program(stacks);
    uint32_t *numbers = g_new0(uint32_t, stacks->nodes->len);
    for (uint32_t number = FIRST_PROGRAM; number < stacks->nodes->len; number++) {
        uint32_t parent = numbers[stacks_node(stacks, number)->parent];
        numbers[number] = parent == ROOT_NODE && pairs_programs
                              ? FIRST_PROGRAM
                              : find_or_add(all, parent, stacks_label(stacks, number));
    }
    return numbers;
}
