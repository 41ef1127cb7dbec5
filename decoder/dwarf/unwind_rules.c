/* Takes rules from .eh_frame, or else from .debug_frame in the binary or its debug file. */
#include "decoder/dwarf/unwind_rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "decoder/base/range_map.h"
#include "decoder/base/word.h"

struct unwind_rules {
    const struct binary *binary;
    Dwarf_CFI *exception_frames;
    bool has_sought_debug_frames;
    struct binary *debug_file;
    Dwarf *dwarf;
    GHashTable *by_offset;
    struct range_map *rows; /* offsets that are known to share a rule, which is the owner */
    GHashTable *
        kept; /* of struct blob: each expression and rule once, since most addresses share theirs */
};

/* libdw uses .eh_frame_hdr only if that section comes before .eh_frame, which after gold or BOLT it
 * does not. libdw would then parse and keep every entry: 30 MB for rustc. If libdw sees no
 * .eh_frame section, it finds both tables through the program headers. */
static Dwarf_CFI *open_exception_frames(const struct binary *binary)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    const char *name;
    do
        name = binary_next_section(binary, &section, &header);
    while (name && !g_str_has_prefix(name, ".eh_frame"));
    if (g_strcmp0(name, ".eh_frame") != 0 || !binary_section(binary, ".eh_frame_hdr").data)
        return dwarf_getcfi_elf(binary->elf);
    GElf_Shdr nameless = header;
    nameless.sh_name = 0;
    gelf_update_shdr(section, &nameless);
    Dwarf_CFI *frames = dwarf_getcfi_elf(binary->elf);
    gelf_update_shdr(section, &header);
    return frames ? frames : dwarf_getcfi_elf(binary->elf);
}

/* A GBytes would take an allocation for each look-up, and hashes a byte at a time. */
struct blob {
    const uint8_t *bytes;
    size_t size;
};

static guint hash_blob(const void *pointer)
{
    const struct blob *blob = pointer;
    uint64_t hash = 0;
    for (size_t at = 0; at + WORD_SIZE <= blob->size; at += WORD_SIZE)
        hash = (hash + word_load(blob->bytes + at)) * UINT64_C(0x9E3779B97F4A7C15);
    return (guint)(hash >> 32);
}

static gboolean are_blobs_equal(const void *first, const void *second)
{
    const struct blob *left = first, *right = second;
    return left->size == right->size && memcmp(left->bytes, right->bytes, left->size) == 0;
}

struct unwind_rules *unwind_rules_create(const struct binary *binary)
{
    struct unwind_rules *rules = g_new0(struct unwind_rules, 1);
    rules->binary = binary;
    rules->exception_frames = open_exception_frames(binary);
    rules->by_offset = g_hash_table_new(NULL, NULL);
    rules->kept = g_hash_table_new_full(hash_blob, are_blobs_equal, g_free, NULL);
    return rules;
}

void unwind_rules_free(struct unwind_rules *rules)
{
    if (!rules)
        return;
    g_hash_table_unref(rules->kept);
    g_hash_table_unref(rules->by_offset);
    range_map_clear(&rules->rows);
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

/* Any padding in the data must be zero. */
static const void *keep(struct unwind_rules *rules, const void *data, size_t size)
{
    struct blob *kept = g_hash_table_lookup(rules->kept, &(struct blob){data, size});
    if (!kept) {
        kept = g_malloc(sizeof *kept + size);
        *kept = (struct blob){memcpy(kept + 1, data, size), size};
        g_hash_table_add(rules->kept, kept);
    }
    return kept->bytes;
}

/* For a register, libdw gives the place of the value. The result computes the value itself. */
static struct expression keep_expression(struct unwind_rules *rules, const Dwarf_Op *given,
                                         size_t count, bool is_place)
{
    Dwarf_Op *steps = g_new0(Dwarf_Op, count + 1);
    for (size_t i = 0; i < count; i++) {
        steps[i].atom = given[i].atom;
        steps[i].number = given[i].number;
        steps[i].number2 = given[i].number2;
    }
    if (is_place && steps[count - 1].atom == DW_OP_stack_value)
        count--;
    else if (is_place && steps[0].atom == DW_OP_regx)
        steps[0].atom = DW_OP_bregx;
    else if (is_place)
        steps[count++].atom = DW_OP_deref;
    const struct expression kept = {keep(rules, steps, count * sizeof *steps), count};
    g_free(steps);
    return kept;
}

static const struct frame_rule *read_rule(struct unwind_rules *rules, Dwarf_Frame *frame)
{
    g_autofree struct frame_rule *rule =
        g_malloc0(sizeof *rule + REGISTER_COUNT * sizeof *rule->registers);
    const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
    Dwarf_Op *steps, room[3];
    size_t count;
    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        dwarf_frame_cfa(frame, &steps, &count) != 0 || !count)
        return NULL;
    rule->frame_address = keep_expression(rules, steps, count, false);
    rule->return_register = (unsigned)return_register;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
            return NULL;
        /* libdw calls a register lost unless its table for the machine says that it is kept, and
         * that table has gaps. No code relies on one that is truly lost, so all count as kept
         * but the return address, whose loss marks the outermost frame. */
        if (count)
            rule->registers[rule->count].value = keep_expression(rules, steps, count, true);
        if (count || (steps && number == return_register))
            rule->registers[rule->count++].number = (unsigned)number;
    }
    return keep(rules, rule, sizeof *rule + rule->count * sizeof *rule->registers);
}

static void *find_row(struct unwind_rules *rules, uint64_t offset)
{
    const struct range *row = range_map_find(rules->rows, offset);
    if (row)
        return row->owner;
    uint64_t address;
    Dwarf_Frame *frame = binary_has_same_head(rules->binary) &&
                                 binary_offset_to_address(rules->binary, offset, &address)
                             ? find_frame(rules, address)
                             : NULL;
    void *rule = frame ? GSIZE_TO_POINTER(read_rule(rules, frame)) : NULL;
    /* After DW_CFA_restore_state, libdw gives the start of the row that was remembered. So only the
     * end can be trusted. */
    Dwarf_Addr end;
    if (rule && dwarf_frame_info(frame, NULL, &end, NULL) >= 0 && end > address)
        range_map_set(&rules->rows, offset, end - address, rule, 0);
    free(frame);
    return rule;
}

const struct frame_rule *unwind_rules_find(struct unwind_rules *rules, uint64_t offset)
{
    void *rule, *key = GSIZE_TO_POINTER(offset);
    if (!g_hash_table_lookup_extended(rules->by_offset, key, NULL, &rule))
        g_hash_table_insert(rules->by_offset, key, rule = find_row(rules, offset));
    return rule;
}
