/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognises lazy binding by the code that the x86-64 psABI gives for it:
 *
 *     entry:  jmp *slot            the slot first leads to the next line
 *             [endbr64]  push $index  jmp header
 *     header: push GOT+8  jmp *GOT+16     to the dynamic linker, which ends with jmp *%r11
 *
 * mold's slots lead straight to a header that starts with endbr64 and push %r11. */
#include "counters/valgrind/lookups.h"

#include "counters/valgrind/elf_image.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"

/* Moves past an instruction that starts with `code`, and past its operand. */
static bool take(Addr *at, const char *code, SizeT operand_size)
{
    SizeT size = VG_(strlen)(code);
    bool matches =
        guest_can_read(*at, size + operand_size) && VG_(memcmp)((const void *)*at, code, size) == 0;
    *at += matches ? size + operand_size : 0;
    return matches;
}

/* What the relative operand that ends at an address refers to. */
static Addr target_before(Addr end)
{
    Int distance;
    VG_(memcpy)(&distance, (const char *)end - sizeof distance, sizeof distance);
    return end + (Addr)distance;
}

bool lookups_start_at(Addr address)
{
    take(&address, ENDBR64, 0);
    if (take(&address, "\x68", 4)) {
        take(&address, BND, 0);
        if (!take(&address, "\xe9", 4))
            return false;
        address = target_before(address);
    } else if (!take(&address, "\x41\x53", 0)) {
        return false;
    }
    if (!take(&address, "\xff\x35", 4))
        return false;
    Addr pushed = target_before(address);
    take(&address, BND, 0);
    return take(&address, "\xff\x25", 4) && target_before(address) == pushed + sizeof(Addr);
}

bool lookups_end_at(Addr address)
{
    Addr at = address + (*(const char *)address == *BND);
    return *(const char *)at == '\x41' && take(&at, "\x41\xff\xe3", 0) &&
           image_is_dynamic_linker(VG_(am_find_nsegment)(address));
}
