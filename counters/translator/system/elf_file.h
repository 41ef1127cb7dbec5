/* The headers of a program that the translator can load. */
#ifndef TRANSLATOR_SYSTEM_ELF_FILE_H
#define TRANSLATOR_SYSTEM_ELF_FILE_H

#include <elf.h>
#include <linux/limits.h>

#include "counters/translator/base/kernel.h"

enum {
    MOST_SEGMENTS = 64
};

struct elf_file {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    uint64_t lowest, highest; /* of what is loaded, in whole pages */
    uint64_t alignment;
    bool has_executable_stack;
    char interpreter[PATH_MAX]; /* or empty */
};

/* False unless the file is an x86-64 program that leaves the translator its zone. */
bool elf_file_read(struct elf_file *elf, int file);

#endif
