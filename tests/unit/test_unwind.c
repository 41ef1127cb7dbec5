/* Unwinds made-up stacks of x86-64 code whose call frame information is written out below. */
#include <asm/perf_regs.h>
#include <linux/perf_event.h>

#include "decoder/dwarf/unwind_rules.h"
#include "decoder/symbols/resolver.h"
#include "tests/unit/unit.h"

/* start calls sized, which calls framed, which calls leaf. None of this is ever run. */
__asm__(".pushsection .specimen, \"ax\", @progbits\n"
        ".org 0x00; 1: .cfi_startproc; nop; ret; .cfi_endproc\n"
        ".org 0x10; 2: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register rbp; call 1b\n"
        "    pop %rbp; .cfi_def_cfa rsp, 8; ret; .cfi_endproc\n"
        ".org 0x20; 3: .cfi_startproc; sub $8, %rsp; .cfi_def_cfa_offset 16; call 2b\n"
        "    add $8, %rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n"
        ".org 0x30; .cfi_startproc; .cfi_undefined rip; call 3b; hlt; .cfi_endproc\n"
        ".org 0x40; .cfi_startproc; .cfi_signal_frame; nop; nop; .cfi_endproc\n"
        ".org 0x50; .cfi_startproc; .cfi_register rip, rbx; nop; .cfi_endproc\n"
        ".org 0x60; nop; ret\n"
        ".popsection");

/* The made-up process has the specimen at CODE, and anonymous executable memory at JIT. */
enum {
    CODE = 0x40000000,
    LEAF = CODE,
    FRAMED = CODE + 0x10,
    FRAMED_PUSHED = CODE + 0x11,
    FRAMED_RETURN = CODE + 0x19, /* where its call returns to */
    FRAMED_POPPED = CODE + 0x1a,
    SIZED_RETURN = CODE + 0x29,
    START_RETURN = CODE + 0x35,
    SIGNAL_RETURN = CODE + 0x41,
    RETURNS_BY_RBX = CODE + 0x50,
    WITHOUT_RULES = CODE + 0x60,
    CODE_SIZE = 0x62,
    JIT = 0x50000000,
    NOWHERE = 0x60000000,
    STACK = 0x70000000,

    MOST_WORDS = 8,
    MOST_FRAMES = 6,
    RBX = 3, /* as DWARF numbers them */
    RBP = 6,
    RSP = 7,
    RIP = 16,
};

static struct binary *program;
static uint64_t specimen_offset;

/* For rsp = STACK, rbp = STACK + 16 and rbx = 0xb, where the stack's words are 1, 2, 3 and 4. */
static const struct rule_row {
    const char *name;
    uint64_t address;
    uint64_t frame_address;  /* or 0 if there is no rule */
    uint64_t return_address; /* or 0 if it is lost */
    bool is_signal_frame;
} rule_rows[] = {
    {"the rule at an entry", FRAMED, STACK + 8, 1, false},
    {"the rule after a push", FRAMED_PUSHED, STACK + 16, 2, false},
    {"the rule by the frame pointer", FRAMED_RETURN, STACK + 32, 4, false},
    {"the rule after a pop", FRAMED_POPPED, STACK + 8, 1, false},
    {"the rule of the outermost frame", START_RETURN, STACK + 8, 0, false},
    {"the rule of a signal frame", SIGNAL_RETURN, STACK + 8, 1, true},
    {"the rule of a return address in a register", RETURNS_BY_RBX, STACK + 8, 0xb, false},
    {"no rule", WITHOUT_RULES, 0, 0, false},
};

static void check_rule(void **state)
{
    const struct rule_row *row = *state;
    static const uint64_t words[] = {1, 2, 3, 4};
    struct machine_state machine = {
        .registers = {[RBX] = 0xb, [RBP] = STACK + 16, [RSP] = STACK},
        .known = 1 << RBX | 1 << RBP | 1 << RSP,
        .stack = {(const uint8_t *)words, sizeof words, STACK},
    };
    struct unwind_rules *rules = unwind_rules_create(program);
    const struct frame_rule *rule = unwind_rules_find(rules, row->address - CODE + specimen_offset);
    uint64_t return_address = 0;
    if (rule) {
        assert_int_equal(rule->return_register, RIP);
        assert_true(expression_evaluate(rule->frame_address, &machine, &machine.frame_address));
        for (size_t i = 0; i < rule->count; i++)
            if (rule->registers[i].number == RIP)
                expression_evaluate(rule->registers[i].value, &machine, &return_address);
    }
    assert_int_equal(machine.frame_address, row->frame_address);
    assert_int_equal(return_address, row->return_address);
    assert_int_equal(rule && rule->is_signal_frame, row->is_signal_frame);
    unwind_rules_free(rules);
}

/* The words from sized's return address up, and the frames that they stand for. */
#define OUTER_WORDS SIZED_RETURN, 0, START_RETURN
#define OUTER_FRAMES SIZED_RETURN - 1, START_RETURN - 1

static const struct walk_row {
    const char *name;
    uint64_t frames[MOST_FRAMES + 1]; /* the first is the program counter */
    uint64_t words[MOST_WORDS];
    uint64_t rbp, rbx;
    size_t copied_words; /* if not all */
    size_t room;         /* for frames, if less than MOST_FRAMES */
    bool is_cut;
    bool is_blocked; /* so the words that were not copied can be read */
    bool is_32_bit;
    const char *warning;
} walk_rows[] = {
    {"from a leaf to the start",
     {LEAF, FRAMED_RETURN - 1, OUTER_FRAMES},
     .words = {FRAMED_RETURN, 0, OUTER_WORDS},
     .rbp = STACK + 8},
    {"from an entry", {FRAMED, OUTER_FRAMES}, .words = {OUTER_WORDS}},
    {"from inside a prologue", {FRAMED_PUSHED, OUTER_FRAMES}, .words = {0, OUTER_WORDS}},
    {"from inside an epilogue", {FRAMED_POPPED, OUTER_FRAMES}, .words = {OUTER_WORDS}},
    {"past a frame that alloca has grown",
     {LEAF, FRAMED_RETURN - 1, OUTER_FRAMES},
     .words = {FRAMED_RETURN, START_RETURN, START_RETURN, 0, OUTER_WORDS},
     .rbp = STACK + 24},
    {"to an interrupted instruction, which is no return address",
     {LEAF, SIGNAL_RETURN - 1, FRAMED, OUTER_FRAMES},
     .words = {SIGNAL_RETURN, FRAMED, OUTER_WORDS}},
    {"by a return address in a register", {RETURNS_BY_RBX, START_RETURN - 1}, .rbx = START_RETURN},
    {"through JIT code by its frame pointer",
     {JIT, JIT + 7, OUTER_FRAMES},
     .words = {STACK + 16, JIT + 8, 0, OUTER_WORDS},
     .rbp = STACK},
    {"not round a loop of frame pointers",
     {JIT, JIT + 7},
     .words = {STACK, JIT + 8},
     .rbp = STACK,
     .is_cut = true},
    {"not to a caller that is no code", {LEAF}, .words = {NOWHERE}, .is_cut = true},
    {"not past the end of the copy",
     {FRAMED, SIZED_RETURN - 1},
     .words = {OUTER_WORDS},
     .copied_words = 2,
     .is_cut = true,
     .warning = "larger than their copies"},
    {"past the end of a blocked thread's copy",
     {FRAMED, OUTER_FRAMES},
     .words = {OUTER_WORDS},
     .copied_words = 2,
     .is_blocked = true},
    {"not past the room for frames",
     {FRAMED, SIZED_RETURN - 1},
     .words = {OUTER_WORDS},
     .room = 2,
     .is_cut = true},
    {"not in a 32-bit process",
     {FRAMED},
     .words = {OUTER_WORDS},
     .is_cut = true,
     .is_32_bit = true,
     .warning = "32-bit processes"},
};

static size_t read_stack(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct walk_row *row = context;
    if (address != STACK || size < sizeof row->words)
        return 0;
    memcpy(buffer, row->words, sizeof row->words);
    return sizeof row->words;
}

static void check_walk(void **state)
{
    const struct walk_row *row = *state;
    struct resolver *resolver = resolver_create_live();
    struct space *space = resolver_space(resolver, 1);
    const struct mapping code = {CODE, CODE_SIZE, specimen_offset, .path = program->path};
    resolver_map_open(resolver, space, &code, program->descriptor);
    resolver_map(resolver, space, &(struct mapping){JIT, 4096, .path = "//anon"});

    const uint64_t registers[] = {row->rbx, row->rbp, STACK, row->frames[0]};
    const struct stack_copy copy = {
        .abi = row->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
        .register_mask = 1 << PERF_REG_X86_BX | 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP |
                         1 << PERF_REG_X86_IP,
        .registers = (const uint8_t *)registers,
        .stack = (const uint8_t *)row->words,
        .stack_size = (row->copied_words ? row->copied_words : MOST_WORDS) * sizeof *row->words,
        .read_memory = row->is_blocked ? read_stack : NULL,
        .context = *state,
        .is_blocked = row->is_blocked,
    };
    uint64_t frames[MOST_FRAMES + 1] = {0};
    const struct unwound unwound =
        resolver_unwind(resolver, space, &copy, frames, row->room ? row->room : MOST_FRAMES);
    for (size_t i = 0; i <= MOST_FRAMES; i++)
        assert_int_equal(i < unwound.count ? frames[i] : 0, row->frames[i]);
    assert_int_equal(unwound.is_whole, !row->is_cut);

    const GPtrArray *warnings = resolver_warnings(resolver);
    assert_int_equal(warnings->len, row->warning != NULL);
    if (row->warning)
        assert_non_null(strstr(warnings->pdata[0], row->warning));
    resolver_destroy(resolver);
}

static int open_program(void **state)
{
    (void)state;
    program = binary_open("/proc/self/exe", NULL);
    return !program || !binary_address_to_offset(
                           program, binary_section(program, ".specimen").address, &specimen_offset);
}

static int close_program(void **state)
{
    (void)state;
    binary_close(program);
    return 0;
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(rule_rows) + G_N_ELEMENTS(walk_rows)];
    ADD_ROWS(tests, rule_rows, check_rule);
    ADD_ROWS(tests + G_N_ELEMENTS(rule_rows), walk_rows, check_walk);
    return cmocka_run_group_tests(tests, open_program, close_program);
}
