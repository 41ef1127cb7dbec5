/* Takes rules from .eh_frame, or else from .debug_frame in the binary or its debug file. */
#include "decoder/symbols/unwind_rules.h"

#include <dwarf.h>
#include <stdlib.h>

struct unwind_rules {
    const struct binary *binary;
    Dwarf_CFI *exception_frames;
    bool has_sought_debug_frames;
    struct binary *debug_file;
    Dwarf *dwarf;
    GHashTable *by_offset;
    GPtrArray *memory;
};

struct unwind_rules *unwind_rules_create(const struct binary *binary)
{
    struct unwind_rules *rules = g_new0(struct unwind_rules, 1);
    rules->binary = binary;
    rules->exception_frames = dwarf_getcfi_elf(binary->elf);
    rules->by_offset = g_hash_table_new(NULL, NULL);
    rules->memory = g_ptr_array_new_with_free_func(g_free);
    return rules;
}

void unwind_rules_free(struct unwind_rules *rules)
{
    if (!rules)
        return;
    g_ptr_array_unref(rules->memory);
    g_hash_table_unref(rules->by_offset);
    dwarf_end(rules->dwarf);
    binary_close(rules->debug_file);
    dwarf_cfi_end(rules->exception_frames);
    g_free(rules);
}

/* libdw unpacks all of a file's DWARF on opening it, so only one with frames is worth that. */
static Dwarf *open_if_it_has_frames(const struct binary *binary)
{
    const bool has_frames = binary && (binary_section(binary, ".debug_frame").data ||
                                       binary_section(binary, ".zdebug_frame").data);
    return has_frames ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
}

static Dwarf_Frame *find_frame(struct unwind_rules *rules, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(rules->exception_frames, address, &frame) == 0)
        return frame;
    if (!rules->has_sought_debug_frames) {
        rules->has_sought_debug_frames = true;
        rules->dwarf = open_if_it_has_frames(rules->binary);
        if (!rules->dwarf) {
            rules->debug_file = binary_open_debug_file(rules->binary);
            rules->dwarf = open_if_it_has_frames(rules->debug_file);
            if (rules->debug_file)
                binary_drop_descriptor(rules->debug_file);
        }
    }
    return dwarf_cfi_addrframe(dwarf_getcfi(rules->dwarf), address, &frame) == 0 ? frame : NULL;
}

static void *keep(struct unwind_rules *rules, void *memory)
{
    g_ptr_array_add(rules->memory, memory);
    return memory;
}

/* libdw gives the place of a register's value. This is what computes the value itself. */
static struct expression keep_value(struct unwind_rules *rules, const Dwarf_Op *place, size_t count)
{
    Dwarf_Op *steps = keep(rules, g_new0(Dwarf_Op, count + 1));
    memcpy(steps, place, count * sizeof *steps);
    if (steps[count - 1].atom == DW_OP_stack_value)
        count--;
    else if (steps[0].atom == DW_OP_regx)
        steps[0].atom = DW_OP_bregx;
    else
        steps[count++].atom = DW_OP_deref;
    return (struct expression){steps, count};
}

static struct frame_rule *read_rule(struct unwind_rules *rules, Dwarf_Frame *frame)
{
    bool is_signal_frame;
    const int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    Dwarf_Op *steps, room[3];
    size_t count;
    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        dwarf_frame_cfa(frame, &steps, &count) != 0 || !count)
        return NULL;
    const struct frame_rule head = {{keep(rules, g_memdup2(steps, count * sizeof *steps)), count},
                                    (unsigned)return_register,
                                    is_signal_frame,
                                    0};

    struct register_rule registers[REGISTER_COUNT];
    size_t changed = 0;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
            return NULL;
        /* libdw calls a register lost unless its table for the machine says that it is kept, and
         * that table has gaps. No code relies on one that is truly lost, so all count as kept
         * but the return address, whose loss marks the outermost frame. */
        if (count)
            registers[changed++] =
                (struct register_rule){(unsigned)number, keep_value(rules, steps, count)};
        else if (steps && number == return_register)
            registers[changed++] = (struct register_rule){.number = (unsigned)number};
    }
    struct frame_rule *rule = keep(rules, g_malloc(sizeof *rule + changed * sizeof *registers));
    *rule = head;
    rule->count = changed;
    memcpy(rule->registers, registers, changed * sizeof *registers);
    return rule;
}

const struct frame_rule *unwind_rules_find(struct unwind_rules *rules, uint64_t offset)
{
    void *rule, *key = GSIZE_TO_POINTER(offset);
    if (g_hash_table_lookup_extended(rules->by_offset, key, NULL, &rule))
        return rule;
    uint64_t address;
    Dwarf_Frame *frame = binary_offset_to_address(rules->binary, offset, &address)
                             ? find_frame(rules, address)
                             : NULL;
    rule = frame ? read_rule(rules, frame) : NULL;
    free(frame);
    g_hash_table_insert(rules->by_offset, key, rule);
    return rule;
}
