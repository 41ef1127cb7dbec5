/* A binary's DWARF, wherever it is kept: the file, the line and the inlined calls at an address.
 * Each compilation unit is read when an address first needs it. */
#ifndef DECODER_DWARF_DEBUG_INFO_H
#define DECODER_DWARF_DEBUG_INFO_H

#include "decoder/elf/functions.h"

struct debug_info;

/* The binary or its debug file, whichever has the DWARF; or NULL. */
const struct binary *debug_info_find_file(const struct binary *binary);

/* NULL if neither the binary nor its debug file has DWARF. Both arguments must outlive the result.
 */
struct debug_info *debug_info_open(const struct binary *binary, const struct functions *functions);
void debug_info_close(struct debug_info *info);

/* Appends the frames at an address, innermost first, as struct source_frame; none if the address is
 * not described. Their texts last as long as `info`, may be any bytes, and may be NULL. The
 * outermost frame gets a name only with `names_outermost`. Lowers *end to where the frames may
 * change. */
void debug_info_find(struct debug_info *info, uint64_t address, bool names_outermost,
                     GArray *frames, uint64_t *end);

/* Roughly the bytes of memory that `info` has come to hold. */
size_t debug_info_weight(const struct debug_info *info);

#endif
