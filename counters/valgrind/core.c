/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "counters/valgrind/core.h"

Word core_call_kernel(UWord number, const UWord arguments[6])
{
    register UWord fourth __asm__("r10") = arguments[3];
    register UWord fifth __asm__("r8") = arguments[4];
    register UWord sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return (Word)number;
}

void *core_reserve(SizeT size)
{
    /* The public wrapper of this call, am_shadow_alloc, differs in type between releases. */
    SysRes mapping = VG_(am_mmap_anon_float_valgrind)(VG_PGROUNDUP(size));
    tl_assert(!sr_isError(mapping));
    return (void *)sr_Res(mapping);
}

bool core_map(void *memory, SizeT size, UWord flags, Int file)
{
    return KERNEL(mmap, (UWord)memory, size, VKI_PROT_READ | VKI_PROT_WRITE, VKI_MAP_FIXED | flags,
                  (UWord)file) == (Word)memory;
}

ULong guest_register(ThreadId thread, Int offset)
{
    ULong value;
    VG_(get_shadow_regs_area)(thread, (UChar *)&value, 0, offset, sizeof value);
    return value;
}

void guest_set_register(ThreadId thread, Int offset, ULong value)
{
    VG_(set_shadow_regs_area)(thread, 0, offset, sizeof value, (const UChar *)&value);
}

bool guest_can_read(Addr address, SizeT size)
{
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}

bool guest_can_write(Addr address, SizeT size)
{
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ | VKI_PROT_WRITE);
}

Word guest_string_length(Addr address)
{
    Word length = 0;
    for (Addr at = address; length < EXACT_LONGEST_TEXT; at++, length++) {
        if ((at == address || VG_IS_PAGE_ALIGNED(at)) && !guest_can_read(at, 1))
            return -1;
        if (!*(const char *)at)
            break;
    }
    return length;
}
