/* Disassembles a function to find its exits: returns, and jumps that may be tail calls.
 *
 * A breakpoint in data, or in the middle of an instruction, would corrupt the program. So code is
 * probed only if it decodes to its very end and all of its jumps land on instructions. An exit
 * too many is harmless, since an exit counts only with the stack pointer of its entry. */
#include "bpf/sites/sites.h"

#include <Zydis/Zydis.h>

#include "bpf/program/protocol.h"
#include "bpf/sites/operands.h"
#include "decoder/elf/binary.h"

/* Zydis classifies the instructions. Operands are decoded only on demand, since most
 * instructions of a function are just stepped over. */

enum flow {
    FLOW_ONWARD,
    FLOW_RETURN,
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_INDIRECT_JUMP
};

struct instruction {
    uint64_t address;
    enum flow flow;
    uint64_t target; /* of a direct jump or branch */
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
};

struct operands {
    ZydisDecodedOperand items[2];
};

static const ZydisDecoder *find_decoder(void)
{
    static ZydisDecoder decoder;
    static bool is_ready;
    if (!is_ready)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    is_ready = true;
    return &decoder;
}

static struct operands decode_operands(const struct instruction *instruction)
{
    struct operands operands = {0};
    ZydisDecoderDecodeOperands(find_decoder(), &instruction->context, &instruction->decoded,
                               operands.items, MIN(instruction->decoded.operand_count_visible, 2));
    return operands;
}

static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

static bool instruction_decode(struct instruction *instruction, const uint8_t *code, size_t size,
                               uint64_t address)
{
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(find_decoder(), &instruction->context, code, size,
                                                  decoded)))
        return false;
    instruction->address = address;
    instruction->target = address + decoded->length + (uint64_t)decoded->raw.imm[0].value.s;
    bool is_direct = decoded->raw.imm[0].is_relative;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_RET)
        instruction->flow = FLOW_RETURN;
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
        instruction->flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    else if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR && is_direct)
        instruction->flow = FLOW_BRANCH;
    else
        instruction->flow = FLOW_ONWARD;
    return true;
}

/* Older kernels know the jumps and nops that they emulate by the opcode alone, and so would skip a
 * vector instruction that has the same one, such as vpor. */
static bool resembles_jump(const ZydisDecodedInstruction *decoded)
{
    static const uint8_t opcodes[] = {0x90, 0xe8, 0xe9, 0xeb};
    return decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           ((decoded->opcode & 0xf0) == 0x70 || memchr(opcodes, decoded->opcode, sizeof opcodes));
}

/* Whether the kernel will put a uprobe on the instruction, and still run it rightly. */
static bool instruction_can_be_probed(const struct instruction *instruction)
{
    static const uint8_t refused_prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0};
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
        if (memchr(refused_prefixes, decoded->raw.prefixes[i].value, sizeof refused_prefixes))
            return false;
    return decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
           decoded->meta.category != ZYDIS_CATEGORY_IO && decoded->mnemonic != ZYDIS_MNEMONIC_HLT &&
           !resembles_jump(decoded);
}

/* The condition of a branch, or ALWAYS if it does not depend on the flags alone. */
static uint8_t instruction_condition(const struct instruction *instruction)
{
    unsigned row = instruction->decoded.opcode & 0xf0U;
    return row == 0x70 || row == 0x80 ? instruction->decoded.opcode & 0x0f : ALWAYS;
}

/* Whether the kernel emulates the instruction, which costs a quarter of stepping over it. */
static bool instruction_is_emulated(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->raw.prefix_count > (decoded->attributes & ZYDIS_ATTRIB_HAS_REX ? 1 : 0))
        return false;
    return instruction->flow == FLOW_JUMP ||
           (instruction->flow == FLOW_BRANCH && instruction_condition(instruction) != ALWAYS) ||
           (decoded->mnemonic == ZYDIS_MNEMONIC_CALL && decoded->raw.imm[0].is_relative) ||
           (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH && (decoded->opcode & 0xf8) == 0x50);
}

/* Whether the instruction is quick and touches no memory, so that a function's time may as well
 * start after it. If so, adds the room that it makes on the stack to *stack_shift. */
static bool instruction_is_negligible(const struct instruction *instruction, int32_t *stack_shift)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_NOP:
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_XOR:
        break;
    default:
        return false;
    }
    struct operands operands = decode_operands(instruction);
    const ZydisDecodedOperand *to = &operands.items[0], *from = &operands.items[1];
    if (to->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (from->type == ZYDIS_OPERAND_TYPE_MEMORY && mnemonic != ZYDIS_MNEMONIC_LEA))
        return false;
    if (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, to->reg.value) !=
        ZYDIS_REGISTER_RSP)
        return true;
    if (mnemonic != ZYDIS_MNEMONIC_SUB || from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return false;
    return !__builtin_add_overflow(*stack_shift, from->imm.value.s, stack_shift);
}

/* The register that the instruction adds another register to, or ZYDIS_REGISTER_NONE. */
static ZydisRegister instruction_sum_register(const struct instruction *instruction)
{
    if (instruction->decoded.mnemonic != ZYDIS_MNEMONIC_ADD ||
        instruction->decoded.operand_width != 64)
        return ZYDIS_REGISTER_NONE;
    struct operands operands = decode_operands(instruction);
    return register_of(&operands.items[1]) ? register_of(&operands.items[0]) : ZYDIS_REGISTER_NONE;
}

/* The register that an indirect jump goes through, or ZYDIS_REGISTER_NONE. */
static ZydisRegister instruction_jump_register(const struct instruction *instruction)
{
    struct operands operands = decode_operands(instruction);
    return register_of(&operands.items[0]);
}

static uint8_t place_of(ZydisRegister name)
{
    return operands_find_register(ZydisRegisterGetString(name));
}

/* How a probe on an indirect jump finds its target. */
static struct operand instruction_jump_operand(const struct instruction *instruction)
{
    struct operands operands = decode_operands(instruction);
    const ZydisDecodedOperand *target = &operands.items[0];
    if (register_of(target))
        return (struct operand){.base = place_of(target->reg.value), .index = NO_REGISTER};
    int64_t length = target->mem.base == ZYDIS_REGISTER_RIP ? instruction->decoded.length : 0;
    return (struct operand){
        .offsets = {target->mem.disp.value + length},
        .base = place_of(target->mem.base),
        .index = place_of(target->mem.index),
        .scale = target->mem.scale,
        .loads = 1,
        .size = 8,
    };
}

/* The search for sites */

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
    if (!range.size || !(looks_cold || range.size >= SIZEABLE || search->follows_tail_calls))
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
        if (site)
            site->jump = g_memdup2(&operand, sizeof operand);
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
        site->is_uretprobe = true;
        site->stack_shift = -(int32_t)sizeof(uint64_t); /* the return address is gone */
    }
    return probe_site_at(probe, entry_address);
}
