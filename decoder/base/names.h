/* Interned text. Equal names get equal numbers, counted from 0, so that analyses can keep their
 * figures in flat arrays. Every name is valid UTF-8 and lives as long as its table. */
#ifndef DECODER_BASE_NAMES_H
#define DECODER_BASE_NAMES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct names {
    GStringChunk *storage;
    GPtrArray *texts;
    GHashTable *numbers;
};

void names_init(struct names *names);
void names_finish(struct names *names);

/* Both take valid UTF-8: see text_make_valid(). */
bool names_find(const struct names *names, const char *text, uint32_t *number);
uint32_t names_intern(struct names *names, const char *text);

static inline uint32_t names_count(const struct names *names)
{
    return names->texts->len;
}

static inline const char *names_text(const struct names *names, uint32_t number)
{
    return g_ptr_array_index(names->texts, number);
}

/* Replaces NUL and every byte that is not part of valid UTF-8 by U+FFFD. */
void text_make_valid(GString *text);
/* A copy in `texts` that is valid UTF-8. Equal texts give equal pointers. */
char *text_keep_valid(GStringChunk *texts, const char *text);

#endif
