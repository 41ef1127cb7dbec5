/* Reads where the loader has bound each library's calls of the entry hook. */
#include "recorder/hooks/bypass.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <string.h>

#include "recorder/api/session.h"
#include "recorder/os/own_stack.h"

/* The value of an entry in a library's dynamic section, or 0. */
static uintptr_t find_value(const struct link_map *library, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the bias in place, unless the section is read-only. */
static const void *find_table(const struct link_map *library, ElfW(Sxword) tag)
{
    uintptr_t address = find_value(library, tag);
    return (const void *)(address && address < library->l_addr ? address + library->l_addr
                                                               : address);
}

static bool is_in_libc(void *address)
{
    struct dl_find_object found;
    return _dl_find_object(address, &found) == 0 &&
           strcmp(basename(found.dlfo_link_map->l_name), LIBC_SO) == 0;
}

static bool binds_hook_to_libc(const struct link_map *library, ElfW(Sxword) table_tag,
                               ElfW(Sxword) size_tag, size_t skipped)
{
    const ElfW(Rela) *relocations = find_table(library, table_tag);
    const ElfW(Sym) *symbols = find_table(library, DT_SYMTAB);
    const char *names = find_table(library, DT_STRTAB);
    for (size_t i = skipped, count = find_value(library, size_tag) / sizeof *relocations; i < count;
         i++) {
        const ElfW(Sym) *symbol =
            &symbols[_ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(relocations[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF &&
            strcmp(names + symbol->st_name, "__cyg_profile_func_enter") == 0)
            return is_in_libc(*(void **)(library->l_addr + relocations[i].r_offset));
    }
    return false;
}

static bool bypasses(const struct link_map *library)
{
    struct dl_find_object found; /* there is none while another thread is loading it */
    return _dl_find_object(library->l_ld, &found) == 0 &&
           ((find_value(library, DT_PLTREL) == DT_RELA &&
             binds_hook_to_libc(library, DT_JMPREL, DT_PLTRELSZ, 0)) ||
            binds_hook_to_libc(library, DT_RELA, DT_RELASZ, find_value(library, DT_RELACOUNT)));
}

static void mark_profile(void *library)
{
    char sentence[512];
    snprintf(sentence, sizeof sentence,
             "the functions of %.300s are missing, because it was opened with RTLD_DEEPBIND or "
             "dlmopen",
             ((const struct link_map *)library)->l_name);
    mmrec_profiler_describe(mmrec_current_profiler(), "incomplete", sentence);
}

static void check_list(struct link_map *library)
{
    static _Atomic uint32_t marked_process;
    while (library && !bypasses(library))
        library = library->l_next;
    if (!library)
        return;
    uint32_t process = mmrec_system_process_id();
    if (atomic_exchange(&marked_process, process) != process)
        mmrec_own_stack_run(mark_profile, library);
}

/* dl_iterate_phdr shows one namespace only, but locks the lists of all. */
static int check_while_locked(struct dl_phdr_info *unused, size_t unused_size, void *first)
{
    (void)unused;
    (void)unused_size;
    check_list(first);
    const struct r_debug_extended *space = first ? NULL : (const void *)&_r_debug;
    for (; space; space = space->base.r_version >= 2 ? space->r_next : NULL)
        check_list(space->base.r_map);
    return 1;
}

void mmrec_bypass_check(struct link_map *first)
{
    int saved_errno = errno;
    dl_iterate_phdr(check_while_locked, first);
    errno = saved_errno;
}
