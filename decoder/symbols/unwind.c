/* Steps from frame to frame by each binary's rules. Where there are none, as in the code of JIT
 * compilers, it follows the frame pointer. It stops rather than name a caller that is not code.
 *
 * A stack that is deeper than its copy is completed from the running process, which has moved on
 * by some milliseconds. The walk then starts again from a frame near the end of the copy:
 *
 *     copy     | leaf ... checkpoint ... last |
 *     process           | checkpoint ... last ... the thread's start |
 *
 * The new frames count only if the two walks agree where they overlap, each new return address
 * follows a call that can lead to its callee, and the walk reaches the thread's start. */
#include "decoder/symbols/unwind.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "decoder/symbols/module.h"
#include "decoder/symbols/unwind_code.h"
#include "decoder/word.h"

enum {
    NONE = REGISTER_COUNT,
    OVERLAP = 2048, /* bytes of the stack */
    LONGEST_STUB = 32,
    LARGEST_SEARCHED_FRAME = 64 << 10,
    LINK_REGISTER = 30, /* of aarch64 */
    /* Where x0 is in aarch64's signal frame. The others follow, and then sp and pc. */
    SIGNAL_REGISTERS = 128 + 176 + 8,
};

struct architecture {
    const char *names[2];
    unsigned machine;
    unsigned register_count;      /* of perf's, as far as they matter */
    const uint8_t *dwarf_numbers; /* by perf's; NULL if they are the same */
    unsigned program_counter;     /* by perf's number; the next two are by DWARF's */
    unsigned stack_pointer;
    unsigned frame_pointer;
    uint64_t address_mask; /* takes off a signature */
};

/* ax bx cx dx si di bp sp ip, the flags and six segments, r8 to r15 */
static const uint8_t x86_64_numbers[] = {0,    3,    2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
                                         NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};

static const struct architecture architectures[] = {
    {{"x86_64", "amd64"}, EM_X86_64, sizeof x86_64_numbers, x86_64_numbers, 8, 7, 6, UINT64_MAX},
    {{"aarch64", "arm64"}, EM_AARCH64, 33, NULL, 32, 31, 29, (UINT64_C(1) << 48) - 1},
};

struct walk {
    struct recording *recording;
    const struct space *space;
    const struct architecture *architecture;
    struct machine_state state;
    uint64_t address;         /* within the instruction that the frame is at */
    const struct range *file; /* that holds it, or NULL */
    bool is_interrupted;      /* rather than calling, so it may not have used the stack yet */
    bool is_whole;
    const struct stack_copy *copy;
};

static const struct architecture *find_architecture(struct recording *recording)
{
    struct utsname system;
    if (!recording->host.architecture && uname(&system) == 0)
        recording->host.architecture = recording_keep(recording, system.machine);
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(architectures[i].names); j++)
            if (g_strcmp0(recording->host.architecture, architectures[i].names[j]) == 0)
                return &architectures[i];
    return NULL;
}

static void set_register(struct machine_state *state, unsigned number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= UINT32_C(1) << number;
}

static bool knows(const struct machine_state *state, unsigned number)
{
    return state->known >> number & 1;
}

/* False without the two registers that every walk starts from. */
static bool read_registers(struct walk *walk, const struct stack_copy *copy)
{
    const struct architecture *architecture = walk->architecture;
    const uint8_t *next = copy->registers;
    for (unsigned i = 0; i < architecture->register_count; i++) {
        if (!(copy->register_mask >> i & 1))
            continue;
        const uint64_t value = GUINT64_FROM_LE(word_load(next));
        next += WORD_SIZE;
        if (i == architecture->program_counter)
            walk->address = value;
        const unsigned number = architecture->dwarf_numbers ? architecture->dwarf_numbers[i] : i;
        if (number < REGISTER_COUNT)
            set_register(&walk->state, number, value);
    }
    walk->state.stack = (struct bytes){copy->stack, copy->stack_size,
                                       walk->state.registers[architecture->stack_pointer]};
    return copy->register_mask >> architecture->program_counter & 1 &&
           knows(&walk->state, architecture->stack_pointer);
}

static struct code_address find_code(const struct walk *walk, uint64_t address)
{
    const struct range *file = range_map_find(walk->space->files, address);
    const struct image *image = file ? module_image(file->owner, walk->recording) : NULL;
    struct code_address code = {.binary = image ? image_binary(image) : NULL};
    if (image && (code.binary->header.e_machine != walk->architecture->machine ||
                  !binary_offset_to_address(code.binary, address - file->base, &code.address)))
        code.binary = NULL;
    return code;
}

/* Whether a word is an address to return to. `target` gets the callee's address in the process, or
 * 0 for an indirect call. */
static bool is_return_address(const struct walk *walk, uint64_t word, uint64_t *target)
{
    const struct code_address code = find_code(walk, word);
    if (!code_follows_call(code, target))
        return false;
    *target += *target ? word - code.address : 0;
    return true;
}

/* Whether the function around `callee` can have been entered by a call of `target`. */
static bool can_lead_to(const struct walk *walk, uint64_t target, uint64_t callee)
{
    const struct code_address code = find_code(walk, callee);
    return !target || target == callee - code.address + code_find_function(code) ||
           code_may_jump_away(find_code(walk, target));
}

/* A blocked thread shows only its stack pointer. The first function with a frame pointer has its
 * frame record where its prologue says or, after alloca(), at the first return address that follows
 * a call of it. */
static void recover_frame_pointer(struct walk *walk, const struct frame_rule *rule)
{
    struct machine_state *state = &walk->state;
    const struct architecture *architecture = walk->architecture;
    const struct code_address code = find_code(walk, walk->address);
    uint64_t frame_size, word, target;
    const uint64_t start = architecture->machine == EM_X86_64 ? code_find_function(code) : 0;
    if (!start)
        return;
    const bool is_fixed = code_measure_frame(code, &frame_size);
    uint64_t expected = state->registers[architecture->stack_pointer] + frame_size;
    for (size_t i = 0; i < rule->count; i++) {
        const unsigned number = rule->registers[i].number;
        if (number != rule->return_register && number != architecture->stack_pointer &&
            number != architecture->frame_pointer)
            expected += WORD_SIZE;
    }
    for (uint64_t record = expected; record - expected < LARGEST_SEARCHED_FRAME &&
                                     machine_state_load(state, record + WORD_SIZE, &word);
         record += WORD_SIZE) {
        if (is_return_address(walk, word, &target) &&
            (is_fixed && record == expected ? can_lead_to(walk, target, walk->address)
                                            : target == walk->address - code.address + start)) {
            set_register(state, architecture->frame_pointer, record);
            return;
        }
    }
}

static bool step_by_rule(struct walk *walk, const struct frame_rule *rule, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    if (!expression_evaluate(rule->frame_address, state, &state->frame_address)) {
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
    walk->is_interrupted = rule->is_signal_frame;
    *caller = state->registers[rule->return_register];
    return knows(state, rule->return_register);
}

/* On both machines it points at the caller's frame pointer, and the return address follows. */
static bool step_by_frame_pointer(struct walk *walk, uint64_t *caller)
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

/* A stub of the PLT, or the first instructions of a function, which has just been called. */
static bool step_from_entry(struct walk *walk, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    uint64_t *stack_pointer = &state->registers[walk->architecture->stack_pointer], target;
    const bool is_on_stack = walk->architecture->machine == EM_X86_64;
    *caller = state->registers[LINK_REGISTER] & walk->architecture->address_mask;
    if (!walk->is_interrupted || !walk->file ||
        !(is_on_stack ? machine_state_load(state, *stack_pointer, caller)
                      : knows(state, LINK_REGISTER)) ||
        !is_return_address(walk, *caller, &target) || walk->address - target >= LONGEST_STUB)
        return false;
    *stack_pointer += is_on_stack ? WORD_SIZE : 0;
    walk->is_interrupted = false;
    return true;
}

/* `python -X perf` calls each function through a copy of a trampoline. In Python 3.12 that keeps no
 * frame pointer, and ends with `add $8, %rsp; ret`. */
static bool step_from_trampoline(struct walk *walk, uint64_t *caller)
{
    static const uint8_t ending[] = {0x48, 0x83, 0xc4, 0x08, 0xc3};
    const struct stack_copy *copy = walk->copy;
    uint64_t *stack_pointer = &walk->state.registers[walk->architecture->stack_pointer], target;
    uint8_t code[sizeof ending];
    if (walk->file || walk->is_interrupted || !copy->read_memory ||
        !machine_state_load(&walk->state, *stack_pointer + WORD_SIZE, caller) ||
        !is_return_address(walk, *caller, &target))
        return false;
    /* Once the process has ended, the indirect call alone has to do. */
    const bool is_read = copy->read_memory(copy->context, walk->address + 1, code, sizeof code);
    if (is_read ? memcmp(code, ending, sizeof code) != 0 : target != 0)
        return false;
    *stack_pointer += 2 * WORD_SIZE;
    return true;
}

static bool step_from_signal(struct walk *walk, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    if (walk->architecture->machine != EM_AARCH64 ||
        !code_returns_from_signal(find_code(walk, walk->address + !walk->is_interrupted)))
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

static const struct frame_rule *find_rule(const struct walk *walk, const struct range *file)
{
    struct image *image = module_image(file->owner, walk->recording);
    return image ? image_find_rule(image, walk->architecture->machine, walk->address - file->base)
                 : NULL;
}

static void note_if_cut(struct walk *walk)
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

static bool step(struct walk *walk)
{
    const unsigned stack_pointer = walk->architecture->stack_pointer;
    const uint64_t old_stack = walk->state.registers[stack_pointer];
    const bool was_interrupted = walk->is_interrupted;
    const struct frame_rule *rule = walk->file ? find_rule(walk, walk->file) : NULL;
    uint64_t caller;
    if (!step_from_signal(walk, &caller) &&
        !(rule ? step_by_rule(walk, rule, &caller)
               : step_from_entry(walk, &caller) || step_from_trampoline(walk, &caller) ||
                     step_by_frame_pointer(walk, &caller))) {
        note_if_cut(walk);
        return false;
    }
    walk->is_whole = !caller;
    walk->address = (caller & walk->architecture->address_mask) - !walk->is_interrupted;
    walk->file = range_map_find(walk->space->files, walk->address);
    const uint64_t new_stack = walk->state.registers[stack_pointer];
    /* A signal's handler may have a stack of its own, anywhere. */
    return (walk->file || range_map_find(walk->space->anonymous, walk->address)) &&
           (new_stack > old_stack || (was_interrupted && new_stack == old_stack) ||
            walk->is_interrupted);
}

/* The kernel and makecontext() push return addresses that follow no call. */
static bool is_plausible(const struct walk *walk, uint64_t callee)
{
    uint64_t target;
    const struct code_address code = find_code(walk, walk->address + 1);
    if (walk->is_interrupted || !code.binary || code_returns_from_signal(code))
        return true;
    if (is_return_address(walk, walk->address + 1, &target) && can_lead_to(walk, target, callee))
        return true;
    const struct frame_rule *rule = walk->file ? find_rule(walk, walk->file) : NULL;
    return !rule || rule->is_signal_frame;
}

/* `walk` is at addresses[index]. */
static struct unwound complete(struct walk *walk, size_t index, struct unwound copied,
                               uint64_t *addresses, size_t most)
{
    while (++index < copied.count)
        if (!step(walk) || walk->address != addresses[index])
            return copied;
    while (index < most && step(walk)) {
        if (!is_plausible(walk, addresses[index - 1]))
            return copied;
        addresses[index++] = walk->address;
    }
    return walk->is_whole || index == most ? (struct unwound){index, walk->is_whole} : copied;
}

static struct unwound walk_up(struct walk *walk, uint64_t *addresses, size_t most)
{
    const struct stack_copy *copy = walk->copy;
    const struct bytes stack = walk->state.stack;
    struct live_memory live;
    live.read = copy->read_memory;
    live.context = copy->context;
    live.lowest = stack.address;
    live.piece = (struct bytes){0};
    walk->state.live = copy->is_blocked ? &live : NULL;

    struct walk checkpoint = *walk;
    size_t count = 0, checkpoint_index = 0;
    do {
        const uint64_t depth =
            walk->state.registers[walk->architecture->stack_pointer] - stack.address;
        if (copy->read_memory && depth < stack.size && stack.size - depth >= OVERLAP) {
            checkpoint = *walk;
            checkpoint_index = count;
        }
        addresses[count++] = walk->address;
    } while (count < most && step(walk));
    walk->state.live = NULL;
    const struct unwound copied = {count, walk->is_whole};
    if (copied.is_whole || count == most || !copy->read_memory || copy->is_blocked)
        return copied;
    checkpoint.state.live = &live;
    return complete(&checkpoint, checkpoint_index, copied, addresses, most);
}

struct unwound unwind(struct recording *recording, const struct space *space,
                      const struct stack_copy *copy, uint64_t *addresses, size_t most)
{
    if (copy->abi == PERF_SAMPLE_REGS_ABI_NONE || !most)
        return (struct unwound){0};
    struct walk walk = {recording, space, find_architecture(recording), .is_interrupted = true,
                        .copy = copy};
    const char *obstacle = NULL;
    if (!walk.architecture)
        obstacle = "machines other than x86_64 and aarch64";
    else if (!read_registers(&walk, copy))
        obstacle = "samples without a program counter and a stack pointer";
    else if (copy->abi != PERF_SAMPLE_REGS_ABI_64)
        obstacle = "32-bit processes";
    if (obstacle && obstacle != recording->last_obstacle) {
        recording->last_obstacle = obstacle;
        warnings_add(&recording->warnings,
                     "only leaf frames are shown, since the stack copies of %s cannot be unwound; "
                     "record with --call-graph fp",
                     obstacle);
    }
    if (!walk.address)
        return (struct unwound){0};
    walk.file = range_map_find(space->files, walk.address);
    addresses[0] = walk.address;
    return obstacle ? (struct unwound){.count = 1} : walk_up(&walk, addresses, most);
}
