/* Opens a binary's DWARF with libdw, having unpacked only the sections that name code. */
#ifndef DECODER_DWARF_SECTIONS_H
#define DECODER_DWARF_SECTIONS_H

#include <elfutils/libdw.h>

#include "decoder/elf/binary.h"

/* Starts to unpack the sections on another thread, if they are large, so that a later
 * debug_sections_open() finds that done. End it before the binary is closed. */
struct unpacking *debug_sections_begin(const struct binary *binary);
/* Waits for that thread, and if the sections are wanted, shares the work. Accepts NULL. */
void debug_sections_end(struct unpacking *unpacking, bool is_wanted);

/* NULL if the binary has no DWARF. The binary must outlive the result. */
Dwarf *debug_sections_open(const struct binary *binary);

/* After debug_sections_open(): the unpacked contents of a section such as ".debug_addr", as libdw
 * sees them; or NULL. */
Elf_Data *debug_section(const struct binary *binary, const char *name);
/* The same, and from then on neither libdw nor debug_section() sees the section. */
Elf_Data *debug_section_take(const struct binary *binary, const char *name);

#endif
