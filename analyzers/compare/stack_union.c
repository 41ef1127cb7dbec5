#include "analyzers/compare/stack_union.h"

enum {
    FIRST_PROGRAM = ROOT_NODE + 1
};

void stack_union_init(struct stack_union *all)
{
    *all = (struct stack_union){
        .stacks = {.nodes = g_array_new(false, true, sizeof(struct node)), .labels = &all->labels},
    };
    g_array_set_size(all->stacks.nodes, 1);
    stack_table_init(&all->table);
    names_init(&all->labels);
}

void stack_union_finish(struct stack_union *all)
{
    g_array_unref(all->stacks.nodes);
    stack_table_finish(&all->table);
    names_finish(&all->labels);
}

static uint32_t find_or_add(struct stack_union *all, uint32_t parent, const char *text)
{
    struct node node = {.label = names_intern(&all->labels, text), .parent = parent};
    const uint32_t number = stack_table_intern(&all->table, parent, node.label);
    if (number == all->stacks.nodes->len)
        g_array_append_val(all->stacks.nodes, node);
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
