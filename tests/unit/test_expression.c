/* The DWARF expressions of call frame information, and the memory that they may read. */
#include <dwarf.h>

#include "decoder/dwarf/expression.h"
#include "tests/unit/unit.h"

enum {
    STACK = 0x7000, /* in register 7 */
    CODE = 0x401b,  /* in register 16 */
    FRAME = 0x7010,
    MOST_STEPS = 17,
};

#define FAILS UINT64_C(0xfa11)
#define OP(name)             \
    {                        \
        .atom = DW_OP_##name \
    }
#define WITH(name, operand)                                   \
    {                                                         \
        .atom = DW_OP_##name, .number = (Dwarf_Word)(operand) \
    }
#define FOUR_ONES OP(lit1), OP(lit1), OP(lit1), OP(lit1)

static const struct row {
    const char *name;
    Dwarf_Op steps[MOST_STEPS + 1];
    uint64_t value;
} rows[] = {
    {"a literal", {OP(lit31)}, 31},
    {"a signed constant", {WITH(consts, -2)}, UINT64_MAX - 1},
    {"a register and an offset", {WITH(breg7, -8)}, STACK - 8},
    {"a register by number", {{.atom = DW_OP_bregx, .number = 16, .number2 = 5}}, CODE + 5},
    {"a saved register", {OP(call_frame_cfa), WITH(plus_uconst, -8), OP(deref)}, 0x22},
    {"operands in order", {OP(lit7), OP(lit3), OP(minus), OP(lit5), OP(mul)}, 20},
    {"a drop", {OP(lit1), OP(lit2), OP(drop)}, 1},
    {"a comparison is signed", {WITH(consts, -1), OP(lit0), OP(ge)}, 0},
    {"a shift past the width", {OP(lit1), WITH(const1u, 64), OP(shl)}, 0},
    {"a PLT entry after its push",
     {WITH(breg7, 8), WITH(breg16, 0), OP(lit15), OP(and), OP(lit11), OP(ge), OP(lit3), OP(shl),
      OP(plus)},
     STACK + 16},
    {"the last word of the copy", {WITH(breg7, 16), OP(deref)}, 0x33},
    {"sixteen values", {FOUR_ONES, FOUR_ONES, FOUR_ONES, FOUR_ONES}, 1},

    {"seventeen values", {FOUR_ONES, FOUR_ONES, FOUR_ONES, FOUR_ONES, OP(lit1)}, FAILS},
    {"no steps", {{0}}, FAILS},
    {"a register that the sample lacks", {WITH(breg6, 0)}, FAILS},
    {"a register past the last", {WITH(bregx, REGISTER_COUNT + 7)}, FAILS},
    {"a word that ends past the copy", {WITH(breg7, 17), OP(deref)}, FAILS},
    {"a word below the copy", {WITH(breg7, -1), OP(deref)}, FAILS},
    {"a load without an address", {OP(deref)}, FAILS},
    {"a sum of one value", {OP(lit1), OP(plus)}, FAILS},
    {"a branch", {OP(lit1), OP(lit1), WITH(bra, 0)}, FAILS},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    static const uint8_t stack[24] = {[0] = 0x11, [8] = 0x22, [16] = 0x33};
    const struct machine_state machine = {
        .registers = {[7] = STACK, [16] = CODE},
        .known = 1 << 7 | 1 << 16,
        .frame_address = FRAME,
        .stack = {stack, sizeof stack, STACK},
    };
    struct expression expression = {row->steps, 0};
    while (row->steps[expression.count].atom)
        expression.count++;
    uint64_t value = FAILS;
    assert_int_equal(expression_evaluate(expression, &machine, &value), row->value != FAILS);
    assert_int_equal(value, row->value);
}

/* Only the page at STACK is mapped. */
static size_t read_page(void *reads, uint64_t address, void *buffer, size_t size)
{
    ++*(int *)reads;
    memset(buffer, 1, size);
    return address == STACK ? size : 0;
}

static void live_memory_is_read_by_the_page_and_never_just_below_the_stack(void **state)
{
    (void)state;
    int reads = 0;
    struct live_memory live = {.read = read_page, .context = &reads, .lowest = STACK + 512};
    const struct machine_state machine = {.live = &live};
    uint64_t value;
    assert_true(machine_state_load(&machine, live.lowest, &value));
    assert_int_equal(value, 0x0101010101010101);
    assert_true(machine_state_load(&machine, STACK + LIVE_PIECE_SIZE - 8, &value));
    assert_false(machine_state_load(&machine, live.lowest - 8, &value));
    assert_int_equal(reads, 1);
    assert_false(machine_state_load(&machine, STACK + LIVE_PIECE_SIZE, &value));
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(rows) + 1] = {
        cmocka_unit_test(live_memory_is_read_by_the_page_and_never_just_below_the_stack),
    };
    ADD_ROWS(tests + 1, rows, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
