/* Steps from frame to frame by each binary's rules. Where there are none, as in the code of JIT
 * compilers, it follows the frame pointer. It stops rather than name a caller that is not code. */
#include "decoder/symbols/unwind.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "decoder/symbols/module.h"
#include "decoder/word.h"

enum {
    NONE = REGISTER_COUNT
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

static bool step_by_rule(struct walk *walk, const struct frame_rule *rule, uint64_t *caller)
{
    struct machine_state *state = &walk->state;
    if (!expression_evaluate(rule->frame_address, state, &state->frame_address))
        return false;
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
    if (!knows(state, number) || !machine_state_load(state, record + WORD_SIZE, caller) ||
        !machine_state_load(state, record, &state->registers[number]))
        return false;
    set_register(state, walk->architecture->stack_pointer, record + 2 * WORD_SIZE);
    walk->is_interrupted = false;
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
    if (!stack->size || walk->state.frame_address <= stack->address + stack->size ||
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
    if (rule ? !step_by_rule(walk, rule, &caller) : !step_by_frame_pointer(walk, &caller)) {
        note_if_cut(walk);
        return false;
    }
    walk->is_whole = !caller;
    walk->address = (caller & walk->architecture->address_mask) - !walk->is_interrupted;
    walk->file = range_map_find(walk->space->files, walk->address);
    const uint64_t new_stack = walk->state.registers[stack_pointer];
    return (walk->file || range_map_find(walk->space->anonymous, walk->address)) &&
           (new_stack > old_stack || (was_interrupted && new_stack == old_stack));
}

struct unwound unwind(struct recording *recording, const struct space *space,
                      const struct stack_copy *copy, uint64_t *addresses, size_t most)
{
    if (copy->abi == PERF_SAMPLE_REGS_ABI_NONE || !most)
        return (struct unwound){0};
    struct walk walk = {recording, space, find_architecture(recording), .is_interrupted = true};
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
    size_t count = 0;
    do
        addresses[count++] = walk.address;
    while (count < most && !obstacle && step(&walk));
    return (struct unwound){count, walk.is_whole};
}
