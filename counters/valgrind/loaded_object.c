/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The dynamic symbols and .eh_frame_hdr lie in the guest's memory, so each read is checked. */
#include "counters/valgrind/loaded_object.h"

#include <elf.h>

enum {
    /* Version 1, a relative pointer, a 32-bit count, and 32-bit entries relative to the header. */
    USUAL_UNWIND_HEADER = 0x3B031B01,
};

struct symbols {
    Addr bias;
    Addr hashes; /* DT_GNU_HASH */
    Addr table;
    Addr names;
    SizeT names_size;
};

/* 0 where the guest has no memory. */
static UInt read_word(Addr address)
{
    return address && guest_can_read(address, sizeof(UInt)) ? *(const UInt *)address : 0;
}

/* The first mapping of the last file that starts at or below an address, which may be in the
 * file's .bss. 0 if that file has no code. */
static Addr find_base(Addr within)
{
    Addr *starts = NULL;
    Int count = -1;
    while (count < 0) {
        starts = VG_(realloc)("exact.starts", starts, (SizeT)-count * sizeof *starts);
        count = VG_(am_get_segment_starts)(SkFileC, starts, -count);
    }
    const NSegment *first = NULL;
    bool has_code = false;
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        if (!first || segment->ino != first->ino || segment->dev != first->dev) {
            if (segment->start > within)
                break;
            first = segment;
            has_code = false;
        }
        has_code |= segment->hasX;
    }
    VG_(free)(starts);
    return has_code ? first->start : 0;
}

/* The address of the segment of a type, or 0. */
static Addr find_segment(Addr within, UInt type, Addr *bias)
{
    Addr base = find_base(within);
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)base;
    if (!base || !guest_can_read(base, sizeof *file) ||
        VG_(memcmp)(file->e_ident, ELFMAG, SELFMAG) != 0 ||
        !guest_can_read(base + file->e_phoff, file->e_phnum * sizeof(Elf64_Phdr)))
        return 0;
    const Elf64_Phdr *headers = (const Elf64_Phdr *)(base + file->e_phoff), *found = NULL;
    *bias = base;
    for (UInt i = file->e_phnum; i--;) {
        if (headers[i].p_type == PT_LOAD)
            *bias = base - VG_PGROUNDDN(headers[i].p_vaddr);
        if (headers[i].p_type == type)
            found = &headers[i];
    }
    return found ? *bias + found->p_vaddr : 0;
}

static bool find_symbols(Addr within, struct symbols *symbols)
{
    *symbols = (struct symbols){0};
    const Elf64_Dyn *item = (const Elf64_Dyn *)find_segment(within, PT_DYNAMIC, &symbols->bias);
    for (; guest_can_read((Addr)item, sizeof *item) && item->d_tag != DT_NULL; item++) {
        if (item->d_tag == DT_GNU_HASH)
            symbols->hashes = item->d_un.d_ptr;
        else if (item->d_tag == DT_SYMTAB)
            symbols->table = item->d_un.d_ptr;
        else if (item->d_tag == DT_STRTAB)
            symbols->names = item->d_un.d_ptr;
        else if (item->d_tag == DT_STRSZ)
            symbols->names_size = item->d_un.d_val;
    }
    /* glibc's dynamic linker adds the bias in place once it runs. musl's never does. */
    if (symbols->table < symbols->bias) {
        symbols->hashes += symbols->hashes ? symbols->bias : 0;
        symbols->table += symbols->bias;
        symbols->names += symbols->bias;
    }
    return symbols->names_size && guest_can_read(symbols->names, symbols->names_size);
}

static bool has_name_at(const struct symbols *symbols, SizeT offset, const char *name, SizeT size)
{
    return offset + size <= symbols->names_size &&
           VG_(memcmp)((const char *)symbols->names + offset, name, size) == 0;
}

Addr loaded_object_find_symbol(Addr within, const char *name)
{
    struct symbols symbols;
    Addr bucket_count = find_symbols(within, &symbols) ? read_word(symbols.hashes) : 0;
    if (!bucket_count)
        return 0;
    UInt hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (UChar)*at;

    /* | buckets, first symbol, filter words, shift | filter | buckets | chains | */
    Addr first = read_word(symbols.hashes + 4);
    Addr buckets = symbols.hashes + 16 + read_word(symbols.hashes + 8) * sizeof(Addr);
    Addr chains = buckets + 4 * bucket_count;
    for (Addr index = read_word(buckets + 4 * (hash % bucket_count)); index; index++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.table + index;
        if (!guest_can_read((Addr)symbol, sizeof *symbol))
            break;
        if (symbol->st_shndx != SHN_UNDEF &&
            has_name_at(&symbols, symbol->st_name, name, VG_(strlen)(name) + 1))
            return symbols.bias + symbol->st_value;
        if (read_word(chains + 4 * (index - first)) & 1)
            break;
    }
    return 0;
}

bool loaded_object_mentions(Addr within, const char *name)
{
    struct symbols symbols;
    if (!find_symbols(within, &symbols))
        return false;
    SizeT size = VG_(strlen)(name) + 1;
    for (SizeT offset = 0; offset < symbols.names_size; offset++)
        if (((const char *)symbols.names)[offset] == *name &&
            has_name_at(&symbols, offset, name, size))
            return true;
    return false;
}

bool loaded_object_find_function(Addr within, Addr *start, Addr *end)
{
    Addr bias, header = find_segment(within, PT_GNU_EH_FRAME, &bias);
    if (read_word(header) != USUAL_UNWIND_HEADER)
        return false;
    *start = *end = 0;
    for (Addr low = 0, high = read_word(header + 8); low < high;) {
        Addr middle = low + (high - low) / 2;
        Addr function = header + (Addr)(Int)read_word(header + 12 + 8 * middle);
        if (function <= within) {
            *start = function;
            low = middle + 1;
        } else {
            *end = function;
            high = middle;
        }
    }
    return *start && *end;
}
