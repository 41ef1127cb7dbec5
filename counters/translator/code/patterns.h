/* Looks at the program's code without translating it. */
#ifndef TRANSLATOR_CODE_PATTERNS_H
#define TRANSLATOR_CODE_PATTERNS_H

#include "counters/translator/code/mappings.h"
#include "counters/translator/x86/instruction.h"

/* False unless a whole instruction is executable there. */
bool patterns_decode(struct instruction *instruction, uint64_t address);
bool patterns_can_run(uint64_t address);

/* A PLT stub: `count` instructions, of which the last is `jump`, at `address`. */
struct linkage_stub {
    struct instruction jump;
    uint64_t address;
    uint8_t count;
};

bool patterns_find_stub(uint64_t address, struct linkage_stub *stub);

/* Whether this is where a PLT stub leads until the dynamic linker has bound it. */
bool patterns_is_unbound(uint64_t address);

/* Whether the xchg at an address ends a request of counters/exact/requests.h. */
bool patterns_is_request(uint64_t address);

#endif
