/* Parses the text files that programs write for profilers. Each parser cuts up `text`, which has a
 * NUL after its `size` bytes, and its results point into that. Malformed lines are left out, with
 * warnings that name `path`. The caller frees the array. */
#ifndef DECODER_SYMBOLS_TEXT_FILES_H
#define DECODER_SYMBOLS_TEXT_FILES_H

#include "decoder/symbols/locations.h"

/* Lines of ADDRESS SIZE NAME, in hexadecimal. Gives struct listed_code, in the file's order. */
GArray *perf_map_parse(char *text, size_t size, const char *path, struct names *warnings);

/* Lines of START END NAME, in decimal. Gives struct marker_span, with names as they are in the
 * file. */
GArray *marker_file_parse(char *text, size_t size, const char *path, struct names *warnings);

/* The kernel's lines of ADDRESS TYPE NAME [MODULE]. Gives struct listed_code by rising address,
 * each reaching to the next symbol; `module` is "[ext4]" or NULL. Data is left out. */
GArray *kallsyms_parse(char *text, size_t size);

#endif
