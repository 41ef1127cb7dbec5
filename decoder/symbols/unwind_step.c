/* Steps by each binary's rules. Where there are none, as in the code of JIT compilers, a step
 * follows the frame pointer. A step fails rather than name a caller that is not code. */
#include "decoder/symbols/unwind_step.h"

#include <dwarf.h>

#include "decoder/base/word.h"

enum {
    LONGEST_STUB = 32,
    /* Where x0 is in aarch64's signal frame. The others follow, and then sp and pc. */
    SIGNAL_REGISTERS = 128 + 176 + 8,
};

struct code_address walk_find_code(const struct unwind_walk *walk, uint64_t address)
{
    const struct range *file = range_map_find(walk->space->files, address);
    struct module_image *image = file ? module_open_image(file->owner, walk->recording) : NULL;
    struct code_address code = {.image = image,
                                .binary = image ? module_image_binary(image) : NULL};
    if (image && (code.binary->header.e_machine != walk->architecture->machine ||
                  !binary_offset_to_address(code.binary, address - file->base, &code.address)))
        code.binary = NULL;
    return code;
}

static const struct frame_rule *find_rule(const struct unwind_walk *walk, uint64_t address,
                                          const struct range *file)
{
    struct module_image *image = file ? module_open_image(file->owner, walk->recording) : NULL;
    return image ? module_image_find_rule(image, walk->architecture->machine, address - file->base)
                 : NULL;
}

const struct frame_rule *walk_find_rule(const struct unwind_walk *walk)
{
    return find_rule(walk, walk->address, walk->file);
}

bool walk_is_return_address(const struct unwind_walk *walk, uint64_t word, uint64_t *target)
{
    word &= walk->architecture->address_mask;
    const struct code_address code = walk_find_code(walk, word);
    if (!code_follows_call(code, target))
        return false;
    *target += *target ? word - code.address : 0;
    return true;
}

/* Whether the function around `callee` can have been entered by a call of `target`. */
static bool can_lead_to(const struct unwind_walk *walk, uint64_t target, uint64_t callee)
{
    const struct code_address code = walk_find_code(walk, callee);
    return !target || target == callee - code.address + code_find_function(code) ||
           code_may_jump_away(walk_find_code(walk, target));
}

/* A blocked thread shows only its stack pointer. The first function with a frame pointer has its
 * frame record where its prologue says or, after alloca(), at the first return address that follows
 * a call of it. */
static void recover_frame_pointer(struct unwind_walk *walk, const struct frame_rule *rule)
{
    struct machine_state *state = &walk->state;
    const struct architecture *architecture = walk->architecture;
    const struct code_address code = walk_find_code(walk, walk->address);
    uint64_t frame_size, word, target;
    const uint64_t start = code_find_function(code);
    if (!start)
        return;
    const bool is_fixed = code_measure_frame(code, &frame_size);
    uint64_t expected = state->registers[architecture->stack_pointer] + frame_size;
    for (size_t i = 0; architecture->machine == EM_X86_64 && i < rule->count; i++) {
        const unsigned number = rule->registers[i].number;
        if (number != rule->return_register && number != architecture->stack_pointer &&
            number != architecture->frame_pointer)
            expected += WORD_SIZE;
    }
    for (uint64_t record = expected; record - expected < LARGEST_SEARCHED_FRAME &&
                                     machine_state_load(state, record + WORD_SIZE, &word);
         record += WORD_SIZE) {
        if (walk_is_return_address(walk, word, &target) &&
            (is_fixed && record == expected ? can_lead_to(walk, target, walk->address)
                                            : target == walk->address - code.address + start)) {
            set_register(state, architecture->frame_pointer, record);
            return;
        }
    }
}

/* Whether a rule has a register in the stack, and how far from the frame address. */
static bool find_slot(const struct frame_rule *rule, unsigned number, uint64_t *offset)
{
    for (size_t i = 0; i < rule->count; i++) {
        const struct expression value = rule->registers[i].value;
        if (rule->registers[i].number != number || value.count != 3 ||
            value.steps[0].atom != DW_OP_call_frame_cfa ||
            value.steps[1].atom != DW_OP_plus_uconst || value.steps[2].atom != DW_OP_deref)
            continue;
        *offset = value.steps[1].number;
        return true;
    }
    return false;
}

/* aarch64's frame record may lie anywhere in its frame, so a step without a rule does not tell
 * where the caller's frame begins. The caller's own record does. */
static bool locate_frame_by_record(struct unwind_walk *walk, const struct frame_rule *rule)
{
    struct machine_state *state = &walk->state;
    const unsigned number = walk->architecture->frame_pointer;
    uint64_t record, link;
    if (!walk->is_stack_guessed || !knows(state, number) ||
        state->registers[number] < state->registers[walk->architecture->stack_pointer] ||
        !find_slot(rule, number, &record) || !find_slot(rule, LINK_REGISTER, &link) ||
        link != record + WORD_SIZE)
        return false;
    state->frame_address = state->registers[number] - record;
    return true;
}

/* The first entry of aarch64's PLT pushes the link register. The rules of glibc's lazy binder find
 * it there, above their frame address, but leave it on the stack. Those rules miss the register at
 * the binder's first instruction. */
static uint64_t measure_leftover(const struct unwind_walk *walk, const struct frame_rule *rule)
{
    if (walk->architecture->machine != EM_AARCH64)
        return 0;
    uint64_t link;
    if (walk->is_interrupted && !find_slot(rule, LINK_REGISTER, &link))
        rule = find_rule(walk, walk->address + AARCH64_INSTRUCTION_SIZE, walk->file);
    return rule && find_slot(rule, LINK_REGISTER, &link) && link == WORD_SIZE ? 2 * WORD_SIZE : 0;
}

static bool step_by_rule(struct unwind_walk *walk, const struct frame_rule *rule, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    if (!locate_frame_by_record(walk, rule) &&
        !expression_evaluate(rule->frame_address, state, &state->frame_address)) {
        if (!knows(state, walk->architecture->frame_pointer))
            recover_frame_pointer(walk, rule);
        if (!expression_evaluate(rule->frame_address, state, &state->frame_address))
            return false;
    }
    uint64_t values[REGISTER_COUNT];
    uint32_t found = 0;
    for (size_t i = 0; i < rule->count; i++)
        found |= (uint32_t)expression_evaluate(rule->registers[i].value, state, &values[i]) << i;

    set_register(state, walk->architecture->stack_pointer, state->frame_address);
    for (size_t i = 0; i < rule->count; i++) {
        const unsigned number = rule->registers[i].number;
        walk->is_whole |= number == rule->return_register && !rule->registers[i].value.count;
        /* An epilogue's rules still name the slots that it has popped. They lie below the copy,
         * and the registers have their values back. */
        if (found >> i & 1)
            set_register(state, number, values[i]);
        else if (!walk->is_interrupted || number == rule->return_register)
            state->known &= ~(UINT32_C(1) << number);
    }
    state->registers[walk->architecture->stack_pointer] += measure_leftover(walk, rule);
    walk->is_interrupted = rule->is_signal_frame;
    *caller = state->registers[rule->return_register];
    return knows(state, rule->return_register);
}

/* On both machines the frame pointer points at the caller's frame pointer, and the return address
 * follows. */
static bool step_by_frame_pointer(struct unwind_walk *walk, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    const unsigned number = walk->architecture->frame_pointer;
    const uint64_t record = state->registers[number];
    /* A thread starts with a frame pointer of 0. */
    walk->is_whole = knows(state, number) && !record && walk->file && !walk->is_interrupted;
    if (!knows(state, number) || !machine_state_load(state, record + WORD_SIZE, caller) ||
        !machine_state_load(state, record, &state->registers[number]))
        return false;
    set_register(state, walk->architecture->stack_pointer, record + 2 * WORD_SIZE);
    walk->is_interrupted = false;
    return true;
}

/* aarch64's vDSO and PLT have no rules, and may have no frame record either. Had the code made a
 * call, the link register would point back into it, so one that points at code with rules still
 * holds the return address. So does one whose call has only just arrived. */
static bool step_by_link_register(struct unwind_walk *walk, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    const struct architecture *architecture = walk->architecture;
    uint64_t target, saved;
    *caller = state->registers[LINK_REGISTER] & architecture->address_mask;
    if (!walk->is_interrupted || !walk->file || !knows(state, LINK_REGISTER) ||
        !walk_is_return_address(walk, *caller, &target) ||
        (walk->address - target >= LONGEST_STUB &&
         !find_rule(walk, *caller - 1, range_map_find(walk->space->files, *caller - 1))))
        return false;
    if (knows(state, architecture->frame_pointer) &&
        machine_state_load(state, state->registers[architecture->frame_pointer] + WORD_SIZE,
                           &saved) &&
        (saved & architecture->address_mask) == *caller)
        return false; /* The code has a frame record. */
    if (code_enters_lazy_binder(walk_find_code(walk, walk->address)))
        state->registers[architecture->stack_pointer] += 2 * WORD_SIZE;
    walk->is_interrupted = false;
    return true;
}

/* On x86-64: a stub of the PLT, or the first instructions of a function. */
static bool step_from_entry(struct unwind_walk *walk, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    uint64_t *stack_pointer = &state->registers[walk->architecture->stack_pointer], target;
    if (!walk->is_interrupted || !walk->file ||
        !machine_state_load(state, *stack_pointer, caller) ||
        !walk_is_return_address(walk, *caller, &target) ||
        (walk->address - target >= LONGEST_STUB &&
         !code_jumps_through_table(walk_find_code(walk, walk->address))))
        return false;
    *stack_pointer += WORD_SIZE;
    walk->is_interrupted = false;
    return true;
}

/* `python -X perf` calls each function through a copy of a trampoline. In Python 3.12 that keeps no
 * frame pointer, and ends with `add $8, %rsp; ret`. */
static bool step_from_trampoline(struct unwind_walk *walk, uint64_t *caller)
{
    static const uint8_t ending[] = {0x48, 0x83, 0xc4, 0x08, 0xc3};
    const struct stack_copy *copy = walk->copy;
    uint64_t *stack_pointer = &walk->state.registers[walk->architecture->stack_pointer], target;
    uint8_t code[sizeof ending];
    if (walk->file || walk->is_interrupted || !copy->read_memory ||
        !machine_state_load(&walk->state, *stack_pointer + WORD_SIZE, caller) ||
        !walk_is_return_address(walk, *caller, &target))
        return false;
    /* Once the process has ended, the indirect call alone has to do. */
    const bool is_read = copy->read_memory(copy->context, walk->address + 1, code, sizeof code);
    if (is_read ? memcmp(code, ending, sizeof code) != 0 : target != 0)
        return false;
    *stack_pointer += 2 * WORD_SIZE;
    return true;
}

static bool step_without_rule(struct unwind_walk *walk, uint64_t *caller)
{
    return (walk->architecture->machine == EM_AARCH64
                ? step_by_link_register(walk, caller)
                : step_from_entry(walk, caller) || step_from_trampoline(walk, caller)) ||
           step_by_frame_pointer(walk, caller);
}

static bool step_from_signal(struct unwind_walk *walk, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    if (walk->architecture->machine != EM_AARCH64 ||
        !code_returns_from_signal(walk_find_code(walk, walk->address + !walk->is_interrupted)))
        return false;
    const uint64_t saved = state->registers[walk->architecture->stack_pointer] + SIGNAL_REGISTERS;
    if (!machine_state_load(state, saved + (uint64_t)REGISTER_COUNT * WORD_SIZE, caller))
        return false;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (machine_state_load(state, saved + (uint64_t)i * WORD_SIZE, &state->registers[i]))
            set_register(state, i, state->registers[i]);
    walk->is_interrupted = true;
    return true;
}

static void note_if_cut(struct unwind_walk *walk)
{
    const struct bytes *stack = &walk->state.stack;
    if (walk->copy->read_memory || !stack->size ||
        walk->state.frame_address <= stack->address + stack->size ||
        walk->recording->has_cut_stacks)
        return;
    walk->recording->has_cut_stacks = true;
    warnings_add(&walk->recording->warnings,
                 "some stacks are larger than their copies, so their outer frames are missing; "
                 "record larger copies, up to --call-graph dwarf,65528");
}

bool walk_step(struct unwind_walk *walk)
{
    const unsigned stack_pointer = walk->architecture->stack_pointer;
    const uint64_t old_stack = walk->state.registers[stack_pointer];
    const bool was_interrupted = walk->is_interrupted;
    const struct frame_rule *rule = walk_find_rule(walk);
    const uint64_t callee = walk->address;
    uint64_t caller;
    if (!step_from_signal(walk, &caller) &&
        !(rule ? step_by_rule(walk, rule, &caller) : step_without_rule(walk, &caller))) {
        note_if_cut(walk);
        return false;
    }
    walk->is_whole = !caller;
    walk->address = (caller & walk->architecture->address_mask) - !walk->is_interrupted;
    walk->file = range_map_find(walk->space->files, walk->address);
    if (rule && walk->is_stack_guessed && !walk_is_plausible(walk, callee))
        return false;
    walk->is_stack_guessed =
        walk->architecture->machine == EM_AARCH64 && !rule && !walk->is_interrupted;
    const uint64_t new_stack = walk->state.registers[stack_pointer];
    /* A signal's handler may have a stack of its own, anywhere. */
    return (walk->file || range_map_find(walk->space->anonymous, walk->address)) &&
           (new_stack > old_stack || (was_interrupted && new_stack == old_stack) ||
            walk->is_interrupted);
}

/* The kernel and makecontext() push return addresses that follow no call. */
bool walk_is_plausible(const struct unwind_walk *walk, uint64_t callee)
{
    uint64_t target;
    const struct code_address code = walk_find_code(walk, walk->address + 1);
    if (walk->is_interrupted || !code.binary || code_returns_from_signal(code))
        return true;
    if (walk_is_return_address(walk, walk->address + 1, &target) &&
        can_lead_to(walk, target, callee))
        return true;
    const struct frame_rule *rule = walk_find_rule(walk);
    return !rule || rule->is_signal_frame;
}
