/* The lines of a source file, and when it last changed. */
#ifndef ANALYZERS_ANNOTATE_SOURCE_FILE_H
#define ANALYZERS_ANNOTATE_SOURCE_FILE_H

#include <glib.h>
#include <stdint.h>

/* A source line with its number, or an instruction with its address. */
struct numbered_text {
    uint64_t number;
    const char *text; /* valid UTF-8 */
};

/* In ns since the epoch. */
struct file_times {
    uint64_t modified;
    uint64_t changed; /* also by a rename, and by a copy that keeps the modification time */
};

struct file_times file_times_of(int descriptor);

struct source_file {
    GArray *lines; /* of struct numbered_text; NULL if there is a problem */
    char *problem; /* why it cannot be read */
    struct file_times times;
    GStringChunk *texts;
};

/* Never returns NULL. Reads only a regular file. */
struct source_file *source_file_read(const char *path);
void source_file_free(struct source_file *file);

#endif
