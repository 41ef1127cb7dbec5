/* Disassembles a function to find its exits: returns, and jumps that may be tail calls.
 *
 * A breakpoint in data, or in the middle of an instruction, would corrupt the program. So code is
 * probed only if it decodes to its very end and all of its jumps land on instructions. An exit
 * too many is harmless, since an exit counts only with the stack pointer of its entry. */
#include "bpf/sites/sites.h"

#include "bpf/sites/instruction.h"

enum {
    MOST_RANGES = 16,
    LONGEST_PROLOGUE = 8,
    /* How many instructions may lie between a switch's addition and its jump. */
    SWITCH_REACH = 6
};

struct site_sweep {
    const struct site_search *search;
    struct probe *probe;
    GArray *starts;  /* of all instructions */
    GArray *targets; /* of the jumps that stay in the function */
    ZydisRegister sum_register;
    unsigned since_sum;
    bool is_in_callee;
};

static int compare_addresses(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static bool contains(GArray *sorted, uint64_t address)
{
    return g_array_binary_search(sorted, &address, compare_addresses, NULL);
}

static void add_function(struct probe *probe, const struct function *function)
{
    g_array_append_val(probe->ranges, function->code);
    if (function->cold_parts)
        g_array_append_vals(probe->ranges, function->cold_parts->data, function->cold_parts->len);
}

/* Takes the code that a jump leads to as part of the function, if it is a cold part without a
 * symbol, or if it is a tail callee whose time would otherwise be missing. */
static bool adopt_target(struct site_sweep *sweep, const struct instruction *jump)
{
    const struct site_search *search = sweep->search;
    if (sweep->probe->ranges->len >= MOST_RANGES ||
        jump->target - search->text.address >= search->text.size)
        return false;
    const struct function *callee = functions_find(search->functions, jump->target);
    if (callee && callee->code.size) {
        if (!search->follows_tail_calls || g_hash_table_contains(search->timed, callee))
            return false;
        add_function(sweep->probe, callee);
        return true;
    }
    struct code_range range = unwind_table_look_up(&search->unwind_table, jump->target);
    bool looks_cold = jump->flow == FLOW_BRANCH || jump->target != range.address;
    if (!range.size || !(looks_cold || search->follows_tail_calls))
        return false;
    g_array_append_val(sweep->probe->ranges, range);
    return true;
}

static struct site *add_exit(struct site_sweep *sweep, const struct instruction *instruction)
{
    if (sweep->search->uses_uretprobes || !instruction_can_be_probed(instruction))
        return NULL;
    struct site *site = probe_add_site(sweep->probe, instruction->address);
    site->roles = ROLE_EXIT;
    site->trap = (uint8_t)instruction_trap(instruction);
    return site;
}

static void visit_direct_jump(struct site_sweep *sweep, const struct instruction *jump)
{
    bool calls_back = sweep->is_in_callee && jump->target == sweep->probe->address;
    if (!calls_back && (probe_holds(sweep->probe, jump->target) || adopt_target(sweep, jump))) {
        g_array_append_val(sweep->targets, jump->target);
        return;
    }
    uint8_t condition = jump->flow == FLOW_BRANCH ? instruction_condition(jump) : ALWAYS;
    struct site *site =
        jump->flow == FLOW_JUMP || condition != ALWAYS ? add_exit(sweep, jump) : NULL;
    if (site) {
        site->condition = condition;
        site->jump_target = jump->target;
        site->watches_return = !g_hash_table_contains(
            sweep->search->timed, functions_find(sweep->search->functions, jump->target));
    }
}

/* A switch may run in a tight loop, so the usual forms are spared a probe: a jump through a
 * table's address plus an entry, and one through a table of addresses inside the function. */
static bool is_switch(const struct site_sweep *sweep, const struct instruction *jump,
                      const struct operand *operand)
{
    if (!operand->loads)
        return sweep->since_sum <= SWITCH_REACH &&
               instruction_jump_register(jump) == sweep->sum_register;
    uint64_t first_case;
    const uint8_t *table =
        operand->base == NO_REGISTER && operand->index != NO_REGISTER
            ? binary_read(sweep->search->binary, (uint64_t)operand->offsets[0], sizeof first_case)
            : NULL;
    if (!table)
        return false;
    memcpy(&first_case, table, sizeof first_case);
    return probe_holds(sweep->probe, first_case);
}

static void visit(struct site_sweep *sweep, const struct instruction *instruction)
{
    ZydisRegister sum_register = instruction_sum_register(instruction);
    sweep->since_sum = sum_register ? 0 : sweep->since_sum + 1;
    if (sum_register)
        sweep->sum_register = sum_register;
    if (instruction->flow == FLOW_RETURN) {
        add_exit(sweep, instruction);
    } else if (instruction->flow == FLOW_INDIRECT_JUMP) {
        struct operand operand = instruction_jump_operand(instruction);
        struct site *site =
            is_switch(sweep, instruction, &operand) ? NULL : add_exit(sweep, instruction);
        if (site) {
            site->jump = g_memdup2(&operand, sizeof operand);
            site->watches_return = true;
        }
    } else if (instruction->flow != FLOW_ONWARD) {
        visit_direct_jump(sweep, instruction);
    }
}

static bool sweep_range(struct site_sweep *sweep, struct code_range range)
{
    const uint8_t *code = binary_read(sweep->search->binary, range.address, range.size);
    struct instruction instruction;
    for (uint64_t at = 0; code && at < range.size; at += instruction.decoded.length) {
        if (!instruction_decode(&instruction, code + at, range.size - at, range.address + at))
            return false;
        g_array_append_val(sweep->starts, instruction.address);
        visit(sweep, &instruction);
    }
    return code;
}

static bool sweep_function(struct site_sweep *sweep)
{
    GArray *ranges = sweep->probe->ranges;
    for (guint i = 0, own = ranges->len; i < ranges->len; i++) { /* `ranges` grows meanwhile */
        sweep->is_in_callee = i >= own;
        if (!sweep_range(sweep, g_array_index(ranges, struct code_range, i)))
            return false;
    }
    if (ranges->len > 1)
        g_array_sort(sweep->starts, compare_addresses);
    g_array_sort(sweep->targets, compare_addresses);
    for (guint i = 0; i < sweep->targets->len; i++)
        if (!contains(sweep->starts, g_array_index(sweep->targets, uint64_t, i)))
            return false;
    return true;
}

/* The entry moves over a negligible prologue to an instruction that is cheaper to probe, if
 * nothing jumps in between. Returns NULL if the kernel would refuse it. */
static struct site *place_entry(struct site_sweep *sweep, bool may_move)
{
    struct probe *probe = sweep->probe;
    const uint8_t *code = binary_read(sweep->search->binary, probe->address, probe->size);
    struct instruction first, next;
    if (!code || !instruction_decode(&first, code, probe->size, probe->address))
        return NULL;
    next = first;
    int32_t stack_shift = 0;
    for (unsigned i = 0; may_move && i < LONGEST_PROLOGUE; i++) {
        if (instruction_is_emulated(&next)) {
            struct site *site = probe_site_at(probe, next.address);
            /* A site has one shift, and an exit needs none. */
            if (site->roles && stack_shift)
                break;
            site->stack_shift = stack_shift;
            site->trap = TRAP_EMULATED;
            return site;
        }
        uint64_t at = next.address + next.decoded.length - probe->address;
        if (!instruction_is_negligible(&next, &stack_shift) ||
            contains(sweep->targets, probe->address + at) ||
            !instruction_decode(&next, code + at, probe->size - at, probe->address + at))
            break;
    }
    return instruction_can_be_probed(&first) ? probe_site_at(probe, probe->address) : NULL;
}

static struct site *refuse(struct probe *probe, const char *reason)
{
    probe->refusal = g_strdup(reason);
    g_array_set_size(probe->sites, 0);
    return NULL;
}

struct site *sites_find(const struct site_search *search, const struct function *function,
                        unsigned wishes, struct probe *probe)
{
    if (function->is_ifunc)
        return refuse(probe, "it is an ifunc, which only picks an implementation; name those");
    add_function(probe, function);
    struct code_range *code = &g_array_index(probe->ranges, struct code_range, 0);
    if (!code->size)
        *code = unwind_table_look_up(&search->unwind_table, probe->address);
    if (!code->size || code->address != probe->address)
        return refuse(probe, "the file does not say where it ends");
    probe->size = code->size;

    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct site_sweep sweep = {
        .search = search, .probe = probe, .starts = starts, .targets = targets};
    if (!sweep_function(&sweep))
        return refuse(probe, "its code is mixed with data, or cannot be decoded");
    probe->entry_loops = contains(targets, probe->address);

    /* An instant needs its exits only to tell a call from a turn of the loop. */
    bool needs_exits = !(wishes & SITES_INSTANT) || probe->entry_loops;
    if (!needs_exits)
        g_array_set_size(probe->sites, 0);
    struct site *entry =
        place_entry(&sweep, !(wishes & SITES_ARGUMENTS) && !search->uses_uretprobes);
    if (!entry)
        return refuse(probe, "the kernel cannot probe its first instruction");
    entry->roles |= wishes & SITES_INSTANT ? ROLE_INSTANT : ROLE_ENTRY;
    uint64_t entry_address = entry->address;
    if (needs_exits && search->uses_uretprobes) {
        struct site *site = probe_add_site(probe, probe->address);
        site->roles = ROLE_EXIT;
        site->trap = TRAP_RETURN;
        site->is_uretprobe = true;
        site->stack_shift = -(int32_t)sizeof(uint64_t); /* the return address is gone */
    }
    return probe_site_at(probe, entry_address);
}

struct probe *sites_find_return(const struct binary *binary, struct code_range function,
                                uint64_t address)
{
    const uint8_t *code = binary_read(binary, function.address, function.size);
    struct instruction instruction;
    bool follows_call = false;
    for (uint64_t at = 0; code && at < function.size; at += instruction.decoded.length) {
        if (function.address + at > address ||
            !instruction_decode(&instruction, code + at, function.size - at, function.address + at))
            break;
        if (instruction.address == address && follows_call &&
            instruction_can_be_probed(&instruction)) {
            struct probe *probe = probe_create(PROBE_RETURN, "a return address", address);
            struct site *site = probe_add_site(probe, address);
            site->roles = ROLE_RETURN;
            site->trap = (uint8_t)instruction_trap(&instruction);
            site->stack_shift = -(int32_t)sizeof(uint64_t); /* the return address is gone */
            return probe;
        }
        follows_call = instruction.decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
    }
    return NULL;
}
