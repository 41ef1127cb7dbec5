#include "counters/translator/system/elf_file.h"

#include "counters/translator/base/layout.h"

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return kernel_call(SYS_pread64, file, bytes, size, offset) == (long)size;
}

bool elf_file_read(struct elf_file *elf, int file)
{
    const Elf64_Ehdr *header = &elf->header;
    elf->lowest = UINT64_MAX;
    elf->highest = 0;
    elf->alignment = PAGE;
    elf->has_executable_stack = false;
    elf->interpreter[0] = 0;
    if (!read_at(file, &elf->header, sizeof *header, 0) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_X86_64 || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
        header->e_phentsize != sizeof *elf->segments || header->e_phnum > MOST_SEGMENTS ||
        !read_at(file, elf->segments, header->e_phnum * sizeof *elf->segments, header->e_phoff))
        return false;
    for (const Elf64_Phdr *segment = elf->segments; segment < elf->segments + header->e_phnum;
         segment++) {
        if (segment->p_type == PT_GNU_STACK) {
            elf->has_executable_stack = segment->p_flags & PF_X;
        } else if (segment->p_type == PT_INTERP) {
            if (segment->p_filesz - 1 >= sizeof elf->interpreter ||
                !read_at(file, elf->interpreter, segment->p_filesz, segment->p_offset) ||
                elf->interpreter[segment->p_filesz - 1])
                return false;
        } else if (segment->p_type == PT_LOAD) {
            if (segment->p_filesz > segment->p_memsz || segment->p_vaddr >= GUEST_STACK_TOP / 2 ||
                segment->p_memsz >= GUEST_STACK_TOP / 4)
                return false;
            elf->lowest = LESSER(elf->lowest, segment->p_vaddr & -PAGE);
            elf->highest =
                GREATER(elf->highest, round_up(segment->p_vaddr + segment->p_memsz, PAGE));
            if (!(segment->p_align & (segment->p_align - 1)))
                elf->alignment = GREATER(elf->alignment, segment->p_align);
        }
    }
    return elf->lowest < elf->highest;
}
