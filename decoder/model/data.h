/* The named values of one record, nested to any depth and kept as a flat list:
 *
 *     a=1 b=[2, 3] c={d=4}   is   a:1  b:LIST 2 3 END  c:GROUP d:4 END
 */
#ifndef DECODER_MODEL_DATA_H
#define DECODER_MODEL_DATA_H

#include "decoder/model/model.h"

enum datum_type {
    DATUM_UNSIGNED,
    DATUM_SIGNED,
    DATUM_HEXADECIMAL,
    DATUM_LITERAL, /* a finite real number, true, false or null */
    DATUM_WORD,    /* ASCII that needs no escape and has no space, such as a date */
    DATUM_TEXT,    /* valid UTF-8, in which there may be NULs */
    DATUM_LIST,
    DATUM_GROUP,
    DATUM_LIST_END,
    DATUM_GROUP_END,
};

struct datum {
    const char *name; /* valid UTF-8, and unique in its group. NULL in a list and for an end. */
    enum datum_type type;
    uint64_t number; /* or where its text starts in data.texts */
    size_t length;   /* of its text, which a NUL follows */
};

struct data {
    struct datum *items;
    size_t count;
    size_t capacity;
    size_t weight; /* about how many bytes it takes to print, for bounding that */
    GString *texts;
    GStringChunk *names; /* for names that nothing else keeps */
};

void data_init(struct data *data);
void data_finish(struct data *data);
void data_clear(struct data *data);

/* No name is copied. This one is for the integers, and for the starts and ends. */
void data_add(struct data *data, const char *name, enum datum_type type, uint64_t number);
void data_add_word(struct data *data, const char *name, enum datum_type type, const char *word);
/* Takes what the caller has appended to data->texts from `start` on. */
void data_take_text(struct data *data, const char *name, enum datum_type type, size_t start);
/* Any bytes, up to a NUL if there is one among them. */
void data_add_string(struct data *data, const char *name, const void *bytes, size_t size);
/* As hexadecimal digits. */
void data_add_bytes(struct data *data, const char *name, const uint8_t *bytes, size_t size);

static inline const char *data_text(const struct data *data, const struct datum *datum)
{
    return data->texts->str + datum->number;
}

/* One "name=value" for each outermost datum. They are kept in `buffer`, which is emptied first. */
struct arguments data_as_arguments(const struct data *data, GString *buffer);

/* Returns `name`, or "name#2", "name#3" if it was asked for before. `seen` is a table of strings
 * that frees neither keys nor values, and `texts` keeps the result. */
const char *data_unique_name(GHashTable *seen, GStringChunk *texts, const char *name);

#endif
