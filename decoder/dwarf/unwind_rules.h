/* How to get from a frame's registers to its caller's, as a binary's call frame information has it.
 * libdw parses that information. Each address's rules are kept, so a frame costs a look-up and a
 * few loads. */
#ifndef DECODER_DWARF_UNWIND_RULES_H
#define DECODER_DWARF_UNWIND_RULES_H

#include "decoder/dwarf/expression.h"
#include "decoder/elf/binary.h"

struct register_rule {
    unsigned number;
    struct expression value; /* empty if the caller's value is lost */
};

struct frame_rule {
    struct expression frame_address; /* the CFA */
    unsigned return_register;
    bool is_signal_frame; /* its caller was interrupted, and made no call */
    size_t count;
    struct register_rule registers[]; /* those that the frame has changed */
};

struct unwind_rules;

/* The binary must outlive the rules. */
struct unwind_rules *unwind_rules_create(const struct binary *binary);
void unwind_rules_free(struct unwind_rules *rules);

/* NULL if the binary does not describe the code at that offset in its file. */
const struct frame_rule *unwind_rules_find(struct unwind_rules *rules, uint64_t offset);

#endif
