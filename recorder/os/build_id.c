#include "recorder/os/build_id.h"

#include <string.h>

#include "recorder/os/system.h"

#ifdef __linux__
#include <link.h>
#include <sys/auxv.h>

size_t mmrec_build_id_in_notes(const unsigned char *notes, size_t size, size_t alignment,
                               const unsigned char **id)
{
    alignment = alignment == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (uint64_t at = 0, contents; at + sizeof note <= size;
         at = mmrec_round_up(contents + note.n_descsz, alignment)) {
        memcpy(&note, notes + at, sizeof note);
        contents = mmrec_round_up(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            note.n_descsz <= MMREC_LONGEST_BUILD_ID && contents + note.n_descsz <= size &&
            memcmp(notes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            *id = notes + contents;
            return note.n_descsz;
        }
    }
    return 0;
}

/* Linkers put the program headers right after the file's header, at the start of the first segment.
 * A static program has no PT_PHDR that would say so. */
static bool find_bias(const ElfW(Phdr) * segments, size_t count, uintptr_t *bias)
{
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_PHDR) {
            *bias = (uintptr_t)segments - segment->p_vaddr;
            return true;
        }
        if (segment->p_type == PT_LOAD) {
            *bias = (uintptr_t)segments - sizeof(ElfW(Ehdr)) - segment->p_vaddr;
            return segment->p_offset == 0 && *bias % getauxval(AT_PAGESZ) == 0;
        }
    }
    return false;
}

static size_t find_programs_id(const unsigned char **id)
{
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    size_t count = segments ? getauxval(AT_PHNUM) : 0, size = 0;
    uintptr_t bias;
    if (!count || !find_bias(segments, count, &bias))
        return 0;
    for (const ElfW(Phdr) *segment = segments; !size && segment < segments + count; segment++)
        if (segment->p_type == PT_NOTE)
            size = mmrec_build_id_in_notes((const unsigned char *)(bias + segment->p_vaddr),
                                           segment->p_filesz, segment->p_align, id);
    return size;
}
#else
static size_t find_programs_id(const unsigned char **id)
{
    (void)id;
    return 0;
}
#endif

void mmrec_build_id_of_program(char text[static 2 * MMREC_LONGEST_BUILD_ID + 1])
{
    const unsigned char *id = NULL;
    for (size_t left = find_programs_id(&id); left; left--, id++) {
        *text++ = "0123456789abcdef"[*id >> 4];
        *text++ = "0123456789abcdef"[*id & 15];
    }
    *text = '\0';
}
