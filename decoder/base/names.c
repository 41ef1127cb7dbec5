#include "decoder/base/names.h"

#include "decoder/base/word.h"

void names_init(struct names *names)
{
    names->storage = g_string_chunk_new(16384);
    names->texts = g_ptr_array_new();
    names->numbers = g_hash_table_new(g_str_hash, g_str_equal);
}

void names_finish(struct names *names)
{
    g_hash_table_destroy(names->numbers);
    g_ptr_array_free(names->texts, true);
    g_string_chunk_free(names->storage);
}

bool names_find(const struct names *names, const char *text, uint32_t *number)
{
    void *found = NULL;
    bool known = g_hash_table_lookup_extended(names->numbers, text, NULL, &found);
    *number = GPOINTER_TO_UINT(found);
    return known;
}

uint32_t names_intern(struct names *names, const char *text)
{
    uint32_t number;
    if (names_find(names, text, &number))
        return number;
    number = names_count(names);
    char *kept = g_string_chunk_insert(names->storage, text);
    g_ptr_array_add(names->texts, kept);
    g_hash_table_insert(names->numbers, kept, GUINT_TO_POINTER(number));
    return number;
}

void text_make_valid(GString *text)
{
    size_t ascii = 0;
    for (; ascii + WORD_SIZE <= text->len; ascii += WORD_SIZE) {
        const uint64_t word = word_load(text->str + ascii);
        if (word_has_high_byte(word) || word_has_byte(word, 0))
            break;
    }
    if (g_utf8_validate_len(text->str + ascii, text->len - ascii, NULL))
        return;
    g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
    g_string_assign(text, valid);
}

char *text_keep_valid(GStringChunk *texts, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(texts, valid);
}
