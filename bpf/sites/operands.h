/* Values that a probe reads from a call: how users and USDT notes spell them, and how what was
 * read becomes text. */
#ifndef BPF_SITES_OPERANDS_H
#define BPF_SITES_OPERANDS_H

#include "bpf/program/protocol.h"
#include "bpf/sites/settings.h"
#include "decoder/elf/binary.h"

/* What a user asked for, such as arg1->16:string. */
struct value_request {
    unsigned argument; /* from 0 */
    bool is_result;    /* the return value, in place of an argument */
    bool has_type;
    struct operand path; /* without registers */
};

bool operands_parse_request(const char *text, struct value_request *request, GError **error);

/* The operand for a request, given the one for its argument. False if that takes too many loads. */
bool operands_resolve(const struct value_request *request, const struct operand *argument,
                      struct operand *operand);

/* Where the System V ABI puts an integer or pointer argument at a function's first instruction. */
struct operand operands_of_argument(unsigned argument);

/* Where it puts an integer or pointer result. */
struct operand operands_of_result(void);

/* Reads one argument of the USDT marker at an address, such as -4@16(%rbp). */
bool operands_parse_marker(const char *text, const struct binary *binary, uint64_t address,
                           struct operand *operand);

/* The place in struct pt_regs of a general register or a part of one, or NO_REGISTER. */
uint8_t operands_find_register(const char *name);

/* Appends the capture at *data as valid UTF-8, and steps over it. */
void operands_append_capture(GString *text, const struct operand *operand, const char **data);

#endif
