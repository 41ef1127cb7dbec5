/* The stack table gives the same numbers as a plain list of parents and frames. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/model/stack_table.h"

enum {
    TURNS = 600,
    DEPTH_LIMIT = 8
};

struct listed_stacks {
    uint32_t parents[TURNS * DEPTH_LIMIT + 1];
    uint32_t frames[TURNS * DEPTH_LIMIT + 1];
    uint32_t last;
};

static uint32_t list_stack(struct listed_stacks *list, uint32_t parent, uint32_t frame)
{
    for (uint32_t stack = NO_STACK + 1; stack <= list->last; stack++)
        if (list->parents[stack] == parent && list->frames[stack] == frame)
            return stack;
    list->parents[++list->last] = parent;
    list->frames[list->last] = frame;
    return list->last;
}

static void test_stacks_are_numbered_in_the_order_of_their_first_use(void **state)
{
    (void)state;
    static const uint32_t choices[] = {0, 1, 2, UINT32_MAX};
    static struct listed_stacks list;
    g_autoptr(GRand) generator = g_rand_new_with_seed(1);
    struct stack_table table;
    stack_table_init(&table);
    for (unsigned turn = 0; turn < TURNS; turn++) {
        uint32_t frames[DEPTH_LIMIT] = {0};
        const size_t count = g_rand_int(generator) % (DEPTH_LIMIT + 1);
        uint32_t expected = NO_STACK;
        for (size_t i = count; i--;) {
            const uint32_t parent = expected;
            frames[i] = choices[g_rand_int(generator) % G_N_ELEMENTS(choices)];
            expected = list_stack(&list, parent, frames[i]);
            if (turn % 2)
                assert_int_equal(stack_table_intern(&table, parent, frames[i]), expected);
        }
        assert_int_equal(stack_table_intern_frames(&table, frames, count), expected);
        assert_int_equal(stack_table_find(&table, expected, 3), NO_STACK);
        assert_int_equal(table.last, list.last);
    }
    stack_table_seal(&table);
    for (uint32_t stack = NO_STACK + 1; stack <= list.last; stack++) {
        assert_int_equal(stack_table_parent(&table, stack), list.parents[stack]);
        assert_int_equal(stack_table_frame(&table, stack), list.frames[stack]);
    }
    stack_table_finish(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stacks_are_numbered_in_the_order_of_their_first_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
