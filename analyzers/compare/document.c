/* Loads JSON files that people keep, and checks their members. */
#include "analyzers/compare/document.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/costs/walk.h"
#include "decoder/base/encoding.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"

#define JSON_SPACE " \t\r\n"

enum {
    HEAD_SIZE = 256,
    SIZE_LIMIT = 1 << 30,
    FIRST_PART = 16 << 20,
    PART_GROWTH = 4,
};

/* The first character that is no space, or NUL. */
static char first_character(const uint8_t *head, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)head, (gssize)size);
    encoding_decode(text, NULL, true);
    return text->str[strspn(text->str, JSON_SPACE)];
}

/* tee() copies from a pipe and leaves the bytes in it. */
static ssize_t peek(int descriptor, uint8_t *head)
{
    off_t position = lseek(descriptor, 0, SEEK_CUR);
    if (position >= 0)
        return pread(descriptor, head, HEAD_SIZE, position);
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return -1;
    ssize_t size = tee(descriptor, copy[1], HEAD_SIZE, 0) > 0 ? read(copy[0], head, HEAD_SIZE) : 0;
    close(copy[0]);
    close(copy[1]);
    return size;
}

bool document_is_json(const char *path)
{
    bool is_standard_input = strcmp(path, STANDARD_INPUT_PATH) == 0;
    if (g_str_has_suffix(path, ".json.gz"))
        return true;
    /* A named FIFO would not survive being opened twice. */
    if (!is_standard_input && !g_str_has_prefix(path, "/dev/fd/") &&
        !g_str_has_prefix(path, "/proc/self/fd/") && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_str_has_suffix(path, ".json") && !g_file_test(path, G_FILE_TEST_IS_DIR);
    int descriptor = is_standard_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    uint8_t head[HEAD_SIZE];
    const ssize_t size = peek(descriptor, head);
    close(descriptor);
    return size > 0 && first_character(head, (size_t)size) == '{';
}

/* A comment may come before the object. */
static uint64_t size_limit(const uint8_t *head, size_t size)
{
    const char first = first_character(head, size);
    return first == '{' || first == '/' ? SIZE_LIMIT : 0;
}

/* Reads ever longer parts from the start, so that a list without end is refused before much of it
 * is in memory. */
static bool read_text(struct source *source, GString *text, GError **error)
{
    if (source->size > SIZE_LIMIT)
        return FAIL(error, EFBIG, "%s is too large: the limit for JSON is 1 GiB", source->name);
    bool is_valid = true;
    for (uint64_t size = 0, part = FIRST_PART; size < source->size; part *= PART_GROWTH) {
        size = MIN(part, source->size);
        if (!source_read(source, 0, g_string_set_size(text, size)->str, size, error))
            return false;
        is_valid = encoding_decode(text, NULL, true);
        const char *excess = json_text_find_excess(text->str);
        if (excess)
            return FAIL(error, EFBIG, "%s is too large: the limit for JSON is %s", source->name,
                        excess);
        if (!size_limit((const uint8_t *)text->str, MIN(text->len, FIRST_PART)))
            break;
    }
    return (is_valid && g_utf8_validate_len(text->str, text->len, NULL)) ||
           FAIL(error, ERROR_DAMAGED,
                "%s is not text in UTF-8; name a JSON file that is saved as that", source->name);
}

static unsigned line_at(const char *text, size_t offset)
{
    unsigned line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

json_object *document_load(const char *path, GError **error)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    struct source *source = source_open(path, size_limit, error);
    const bool is_read = source && read_text(source, whole, error);
    source_close(source);
    if (!is_read)
        return NULL;
    const char *text = whole->str;
    g_autoptr(GString) problem = g_string_new(NULL);
    const char *stop;
    json_object *top = json_text_parse(text, problem, &stop);
    if (!top)
        error_set(error, ERROR_DAMAGED,
                  "%s is not valid JSON at line %u: %s; mend it or write it anew", path,
                  line_at(text, (size_t)(stop - text)),
                  strstr(text, "\n<<<<<<< ") ? "it holds a merge conflict" : problem->str);
    return top;
}

void place_complain(const struct place *place, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *complaint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *name = place->name ? g_strdup_printf(" '%s'", place->name) : g_strdup("");
    error_set(error, ERROR_DAMAGED, "%s: %s%s %s", place->path, place->what, name, complaint);
}

json_object *place_find(const struct place *place, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(place->object, key, &value);
    return value;
}

static const char *spell(json_object *value)
{
    return json_object_is_type(value, json_type_object)  ? "an object"
           : json_object_is_type(value, json_type_array) ? "an array"
                                                         : json_object_to_json_string(value);
}

bool place_get(const struct place *place, const char *key, json_type type, json_object **value,
               GError **error)
{
    static const char *const types[] = {
        [json_type_boolean] = "true or false", [json_type_int] = "a whole number",
        [json_type_object] = "an object",      [json_type_array] = "an array",
        [json_type_string] = "text in quotes",
    };
    *value = place_find(place, key);
    if (!*value)
        return FAIL_AT(place, error, "lacks \"%s\", which takes %s", key, types[type]);
    return json_object_is_type(*value, type) ||
           FAIL_AT(place, error, "has %s for \"%s\", which takes %s", spell(*value), key,
                   types[type]);
}

bool place_get_number(const struct place *place, const char *key, uint64_t *number, GError **error)
{
    json_object *value;
    if (!place_get(place, key, json_type_int, &value, error))
        return false;
    *number = json_object_get_uint64(value);
    /* json-c turns every larger number into the largest. */
    return (json_object_get_int64(value) >= 0 && *number < UINT64_MAX) ||
           FAIL_AT(place, error, "has a \"%s\" that is negative or beyond 64 bits", key);
}

bool place_get_signed(const struct place *place, const char *key, uint64_t *number, GError **error)
{
    json_object *value;
    if (!place_get(place, key, json_type_int, &value, error))
        return false;
    *number = (uint64_t)json_object_get_int64(value);
    return *number + CALL_FIGURE_LIMIT <= 2 * CALL_FIGURE_LIMIT ||
           FAIL_AT(place, error, "has a \"%s\" that is beyond 61 bits", key);
}

bool place_get_source(const struct place *place, enum cost_source *source, GError **error)
{
    const char *name = cost_source_name(COSTS_OF_INTERVALS);
    if (place_find(place, "costs") && !place_get_text(place, "costs", &name, error))
        return false;
    for (*source = COSTS_OF_INTERVALS; *source <= COSTS_OF_CALLS; ++*source)
        if (strcmp(name, cost_source_name(*source)) == 0)
            return true;
    *source = COSTS_OF_INTERVALS;
    return FAIL_AT(place, error,
                   "has \"%s\" for \"costs\", which takes intervals, samples or calls", name);
}

bool place_get_text(const struct place *place, const char *key, const char **text, GError **error)
{
    json_object *value;
    if (!place_get(place, key, json_type_string, &value, error))
        return false;
    *text = json_object_get_string(value);
    return true;
}

bool place_get_optional_number(const struct place *place, const char *key, uint64_t *number,
                               GError **error)
{
    return !place_find(place, key) || place_get_number(place, key, number, error);
}

bool place_get_optional_flag(const struct place *place, const char *key, bool *flag, GError **error)
{
    json_object *value;
    if (!place_find(place, key))
        return true;
    if (!place_get(place, key, json_type_boolean, &value, error))
        return false;
    *flag = json_object_get_boolean(value);
    return true;
}

bool place_check_keys(const struct place *place, const char *const *keys, GError **error)
{
    if (!json_object_is_type(place->object, json_type_object))
        return FAIL_AT(place, error, "is %s, but must be an object", spell(place->object));
    json_object_iter member;
    json_object_object_foreachC(place->object, member)
    {
        if (g_strv_contains(keys, member.key))
            continue;
        g_autoptr(GString) known = g_string_new(keys[0]);
        for (size_t i = 1; keys[i]; i++)
            g_string_append_printf(known, ", %s", keys[i]);
        return FAIL_AT(place, error, "has the unknown key \"%s\"; the keys are %s", member.key,
                       known->str);
    }
    return true;
}
