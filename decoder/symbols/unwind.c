/* Walks up a sample's stack, from its registers to the start of its thread.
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

#include "decoder/base/word.h"
#include "decoder/elf/stubs.h"
#include "decoder/symbols/unwind_step.h"

/* On aarch64, the caller of a leaf function that a thread is blocked in needs a search. The kernel
 * shows only the stack pointer and the program counter of a blocked thread, and a leaf such as
 * syscall() keeps its return address in the link register. The caller's own return address is on
 * the stack, though, and the call before that address names the caller:
 *
 *     outer:   bl caller     <- a word of the stack returns to here
 *     caller:  bl leaf       <- a site
 *     leaf:    svc #0
 *
 * A site fits if its rules lead from the stack pointer to that very return address, and from there
 * by plausible calls to the thread's start. The stack also holds the remains of earlier calls, so
 * the caller stays unknown if sites in two functions fit. */

struct caller_search {
    const struct unwind_walk *walk;
    size_t most;
    uint64_t leaf; /* its first instruction */
    uint64_t end;  /* of the part of the stack to search */
    uint64_t caller;
    uint64_t link;
    bool has_several_sites;
    bool has_several_callers;
};

/* The function that a branch to `target` enters, through the PLT if need be; or 0. */
static uint64_t follow_stub(const struct unwind_walk *walk, uint64_t target)
{
    uint64_t bound;
    const struct code_address code = walk_find_code(walk, target);
    const uint64_t slot = code.binary ? stubs_find_aarch64_slot(code.binary, code.address) : 0;
    if (!slot)
        return target;
    const struct stack_copy *copy = walk->copy;
    return copy->read_memory(copy->context, target - code.address + slot, &bound, sizeof bound) ==
                   sizeof bound
               ? GUINT64_FROM_LE(bound) & walk->architecture->address_mask
               : 0;
}

/* 0 unless a function starts there. */
static uint64_t measure_function(struct code_address code)
{
    const struct code_range range = code.binary
                                        ? module_image_find_unwind_entry(code.image, code.address)
                                        : (struct code_range){0};
    return range.address == code.address ? range.size : 0;
}

/* A wrapper, such as the timers' own syscall(), ends with a jump to the leaf or through a register.
 */
static bool leads_to_leaf(const struct caller_search *search, uint64_t callee)
{
    if (callee == search->leaf)
        return true;
    struct code_address code = walk_find_code(search->walk, callee);
    const uint64_t bias = callee - code.address, end = code.address + measure_function(code);
    for (uint64_t target; code.address < end;) {
        code.address += AARCH64_INSTRUCTION_SIZE;
        if (code_follows_jump(code, &target) &&
            (!target || follow_stub(search->walk, target + bias) == search->leaf))
            return true;
    }
    return false;
}

/* A frame that alloca() has grown would fit any stack pointer, so it fits none. */
static bool fix_frame(struct unwind_walk *trial)
{
    const struct architecture *architecture = trial->architecture;
    struct machine_state *state = &trial->state;
    const struct frame_rule *rule = walk_find_rule(trial);
    uint64_t size;
    if (!rule || expression_evaluate(rule->frame_address, state, &state->frame_address))
        return rule;
    if (!code_measure_frame(walk_find_code(trial, trial->address), &size))
        return false;
    set_register(state, architecture->frame_pointer,
                 state->registers[architecture->stack_pointer] + size);
    return true;
}

static void try_site(struct caller_search *search, uint64_t caller, uint64_t link, uint64_t target,
                     uint64_t outer)
{
    struct unwind_walk trial = *search->walk;
    set_register(&trial.state, LINK_REGISTER, link);
    if (!walk_step(&trial) || !fix_frame(&trial) || !walk_step(&trial) ||
        trial.address + 1 != outer || !leads_to_leaf(search, follow_stub(&trial, target)))
        return;
    uint64_t callee = trial.address;
    for (size_t count = 3; count < search->most && walk_step(&trial); count++) {
        if (!walk_is_plausible(&trial, callee))
            return;
        callee = trial.address;
    }
    if (!trial.is_whole)
        return;
    search->has_several_sites |= search->link && search->link != link;
    search->has_several_callers |= search->caller && search->caller != caller;
    search->caller = caller;
    search->link = link;
    search->end = MIN(search->end, trial.state.registers[trial.architecture->stack_pointer]);
}

static void try_word(struct caller_search *search, uint64_t word)
{
    const struct unwind_walk *walk = search->walk;
    uint64_t target;
    if (!walk_is_return_address(walk, word, &target) || !target)
        return;
    const uint64_t caller = follow_stub(walk, target);
    struct code_address code = walk_find_code(walk, caller);
    const uint64_t bias = caller - code.address, end = code.address + measure_function(code);
    while (code.address < end) {
        code.address += AARCH64_INSTRUCTION_SIZE;
        if (code_follows_call(code, &target) && target)
            try_site(search, caller, code.address + bias, target + bias, word);
    }
}

static bool needs_link_register(const struct unwind_walk *walk)
{
    if (walk->architecture->machine != EM_AARCH64 || !walk->state.live ||
        knows(&walk->state, LINK_REGISTER))
        return false;
    const struct frame_rule *rule = walk_find_rule(walk);
    for (size_t i = 0; rule && i < rule->count; i++)
        if (rule->registers[i].number == LINK_REGISTER)
            return false;
    return rule;
}

/* Sets the link register of a walk that has yet to take a step, and returns the address to show for
 * the caller. Returns 0 if the walk does not need the register, or if the caller is in doubt.
 * `most` is the greatest number of frames. */
static uint64_t walk_recover_link_register(struct unwind_walk *walk, size_t most)
{
    if (most < 3 || !needs_link_register(walk))
        return 0;
    const struct code_address code = walk_find_code(walk, walk->address);
    const uint64_t start = code_find_function(code);
    if (!start)
        return 0;
    uint64_t at = walk->state.registers[walk->architecture->stack_pointer], word;
    struct caller_search search = {walk, most, .leaf = walk->address - code.address + start,
                                   .end = at + LARGEST_SEARCHED_FRAME};
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (; at < search.end && machine_state_load(&walk->state, at, &word); at += WORD_SIZE) {
        word &= walk->architecture->address_mask;
        if (range_map_find(walk->space->files, word) &&
            g_hash_table_add(tried, GSIZE_TO_POINTER(word)))
            try_word(&search, word);
    }
    if (!search.caller || search.has_several_callers)
        return 0;
    set_register(&walk->state, LINK_REGISTER, search.link);
    /* Any one site would claim a line, and perhaps inlined callers. */
    return search.has_several_sites ? search.caller : search.link - 1;
}

enum {
    NONE = REGISTER_COUNT,
    OVERLAP = 2048, /* bytes of the stack */
};

/* ax bx cx dx si di bp sp ip, the flags and six segments, r8 to r15 */
static const uint8_t x86_64_numbers[] = {0,    3,    2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
                                         NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};

static const struct architecture architectures[] = {
    {{"x86_64", "amd64"}, EM_X86_64, sizeof x86_64_numbers, x86_64_numbers, 8, 7, 6, UINT64_MAX},
    {{"aarch64", "arm64"}, EM_AARCH64, 33, NULL, 32, 31, 29, (UINT64_C(1) << 48) - 1},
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

/* False without the two registers that every walk starts from. */
static bool read_registers(struct unwind_walk *walk, const struct stack_copy *copy)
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

/* A return address of 0 ends a stack only under a frame that a runtime made up, such as Go's
 * goexit. Under a frame that made a call, later code has written the 0. */
static bool has_plausible_end(const struct unwind_walk *walk, uint64_t outermost)
{
    uint64_t target;
    const bool ends_in_zero = walk->address + !walk->is_interrupted == 0;
    return walk->is_whole &&
           !(ends_in_zero && walk_is_return_address(walk, outermost + 1, &target));
}

static void note_frame(const struct unwind_walk *walk, uint64_t *addresses, size_t index)
{
    addresses[index] = walk->address;
    if (walk->copy->stack_pointers)
        walk->copy->stack_pointers[index] =
            walk->state.registers[walk->architecture->stack_pointer];
}

/* `walk` is at addresses[index]. */
static struct unwound complete(struct unwind_walk *walk, size_t index, struct unwound copied,
                               uint64_t *addresses, size_t most)
{
    while (++index < copied.count)
        if (!walk_step(walk) || walk->address != addresses[index])
            return copied;
    while (index < most && walk_step(walk)) {
        if (!walk_is_plausible(walk, addresses[index - 1]))
            return copied;
        note_frame(walk, addresses, index++);
    }
    if (index == most)
        return (struct unwound){index, false};
    return has_plausible_end(walk, addresses[index - 1]) ? (struct unwound){index, true} : copied;
}

static struct unwound walk_up(struct unwind_walk *walk, uint64_t *addresses, size_t most)
{
    const struct stack_copy *copy = walk->copy;
    const struct bytes stack = walk->state.stack;
    struct live_memory live;
    live.read = copy->read_memory;
    live.context = copy->context;
    live.lowest = stack.address;
    live.piece = (struct bytes){0};
    walk->state.live = copy->is_blocked ? &live : NULL;

    const uint64_t leaf_caller = walk_recover_link_register(walk, most);
    struct unwind_walk checkpoint = *walk;
    size_t count = 0, checkpoint_index = 0;
    do {
        const uint64_t depth =
            walk->state.registers[walk->architecture->stack_pointer] - stack.address;
        if (copy->read_memory && depth < stack.size && stack.size - depth >= OVERLAP) {
            checkpoint = *walk;
            checkpoint_index = count;
        }
        note_frame(walk, addresses, count++);
    } while (count < most && walk_step(walk));
    walk->state.live = NULL;
    if (leaf_caller)
        addresses[1] = leaf_caller;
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
    struct unwind_walk walk = {recording, space, find_architecture(recording),
                               .is_interrupted = true, .copy = copy};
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

uint64_t unwind_find_function(struct recording *recording, const struct space *space,
                              uint64_t address)
{
    const struct unwind_walk walk = {recording, space,
                                     .architecture = find_architecture(recording)};
    const struct code_address code =
        walk.architecture ? walk_find_code(&walk, address) : (struct code_address){0};
    const uint64_t start = code_find_function(code);
    return start ? address - code.address + start : 0;
}
