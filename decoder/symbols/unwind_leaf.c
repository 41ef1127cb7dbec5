/* The kernel shows only the stack pointer and the program counter of a blocked thread, and a leaf
 * such as syscall() keeps its return address in the link register. The caller's own return address
 * is on the stack, though, and the call before that address names the caller:
 *
 *     outer:   bl caller     <- a word of the stack returns to here
 *     caller:  bl leaf       <- a site
 *     leaf:    svc #0
 *
 * A site fits if its rules lead from the stack pointer to that very return address, and from there
 * by plausible calls to the thread's start. The stack also holds the remains of earlier calls, so
 * the caller stays unknown if sites in two functions fit. */
#include "decoder/symbols/unwind_leaf.h"

#include "decoder/base/word.h"
#include "decoder/elf/stubs.h"

struct search {
    const struct walk *walk;
    size_t most;
    uint64_t leaf; /* its first instruction */
    uint64_t end;  /* of the part of the stack to search */
    uint64_t caller;
    uint64_t link;
    bool has_several_sites;
    bool has_several_callers;
};

/* The function that a branch to `target` enters, through the PLT if need be; or 0. */
static uint64_t follow_stub(const struct walk *walk, uint64_t target)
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
    const struct code_range range =
        code.binary ? image_find_unwind_entry(code.image, code.address) : (struct code_range){0};
    return range.address == code.address ? range.size : 0;
}

/* A wrapper, such as the timers' own syscall(), ends with a jump to the leaf or through a register.
 */
static bool leads_to_leaf(const struct search *search, uint64_t callee)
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
static bool fix_frame(struct walk *trial)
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

static void try_site(struct search *search, uint64_t caller, uint64_t link, uint64_t target,
                     uint64_t outer)
{
    struct walk trial = *search->walk;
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

static void try_word(struct search *search, uint64_t word)
{
    const struct walk *walk = search->walk;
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

static bool needs_link_register(const struct walk *walk)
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

uint64_t walk_recover_link_register(struct walk *walk, size_t most)
{
    if (most < 3 || !needs_link_register(walk))
        return 0;
    const struct code_address code = walk_find_code(walk, walk->address);
    const uint64_t start = code_find_function(code);
    if (!start)
        return 0;
    uint64_t at = walk->state.registers[walk->architecture->stack_pointer], word;
    struct search search = {walk, most, .leaf = walk->address - code.address + start,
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
