/* The parser goes through objects and arrays by itself, for two things that json-c's parser
 * cannot do: notice a key that comes twice, and fit a million rows in memory. An object takes
 * json-c nearly a kilobyte, so those far into a long list stay folded, as text. Comments and
 * trailing commas pass, as they do in json-c. */
#include "analyzers/compare/document.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/costs/walk.h"
#include "decoder/base/encoding.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"

enum {
    UNFOLDED_LIMIT = 64, /* entries of one list */
    VALUE_LIMIT = 100000,
    ROW_LIMIT = 4000000,
    SAFE_DIGITS = 18, /* of an int64_t */
};

static char folded_mark;

struct document_parser {
    const char *at;
    const char *end;
    json_tokener *tokener;
    GString *problem;
};

static bool fail(const struct document_parser *parser, enum json_tokener_error error)
{
    g_string_assign(parser->problem,
                    json_tokener_error_desc(*parser->at ? error : json_tokener_error_parse_eof));
    return false;
}

/* Skips spaces and comments, and returns the next character. */
static char skip_space(struct document_parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, " \t\r\n");
        if (parser->at[0] != '/' || (parser->at[1] != '/' && parser->at[1] != '*'))
            return *parser->at;
        const char *closing = parser->at[1] == '/' ? "\n" : "*/";
        const char *found = strstr(parser->at + 2, closing);
        parser->at = found ? found + strlen(closing) : parser->end;
    }
}

static bool take(struct document_parser *parser, char wanted)
{
    const bool is_there = skip_space(parser) == wanted;
    parser->at += is_there;
    return is_there;
}

/* A fast path for strings without escapes and for small integers. Nearly every token is one of
 * those, and each call of json-c's parser sets up a locale. */
static bool take_plain_scalar(struct document_parser *parser, json_object **value)
{
    const char *at = parser->at;
    const bool is_text = *at == '"';
    const size_t length = is_text ? strcspn(at + 1, "\"\\") : strspn(at, "0123456789");
    if (is_text && at[1 + length] == '"') {
        *value = json_object_new_string_len(at + 1, (int)length);
        parser->at += length + 2;
    } else if (!is_text && length > 0 && length <= SAFE_DIGITS && strchr(",}\n", at[length])) {
        *value = json_object_new_int64(g_ascii_strtoll(at, NULL, 10));
        parser->at += length;
    }
    return parser->at != at;
}

static bool parse_scalar(struct document_parser *parser, json_object **value)
{
    if (take_plain_scalar(parser, value))
        return true;
    const size_t rest = (size_t)(parser->end - parser->at);
    json_tokener_reset(parser->tokener);
    *value = json_tokener_parse_ex(parser->tokener, parser->at, (int)rest + 1);
    const size_t taken = json_tokener_get_parse_end(parser->tokener);
    parser->at += MIN(taken, rest);
    const enum json_tokener_error error = json_tokener_get_error(parser->tokener);
    return error == json_tokener_success || fail(parser, error);
}

static bool parse_key(struct document_parser *parser, json_object *object, json_object **key)
{
    if (skip_space(parser) != '"' && *parser->at != '\'')
        return fail(parser, json_tokener_error_parse_object_key_name);
    if (!parse_scalar(parser, key))
        return false;
    if (json_object_object_get_ex(object, json_object_get_string(*key), NULL)) {
        g_string_printf(parser->problem, "the key \"%s\" comes twice",
                        json_object_get_string(*key));
        return false;
    }
    return take(parser, ':') || fail(parser, json_tokener_error_parse_object_key_sep);
}

static json_object *fold(json_object *element, const char *start, const char *end)
{
    if (!json_object_is_type(element, json_type_object))
        return json_object_get(element);
    json_object *folded = json_object_new_string_len(start, (int)(end - start));
    json_object_set_userdata(folded, &folded_mark, NULL);
    return folded;
}

/* *value is the caller's to release, even after a failure. */
static bool parse_value(struct document_parser *parser, int depth,
                        json_object **value) // NOLINT(misc-no-recursion)
{
    const bool is_object = skip_space(parser) == '{';
    if (!is_object && *parser->at != '[')
        return parse_scalar(parser, value);
    if (depth == JSON_TOKENER_DEFAULT_DEPTH)
        return fail(parser, json_tokener_error_depth);
    parser->at++;
    *value = is_object ? json_object_new_object() : json_object_new_array();
    const char closing = is_object ? '}' : ']';
    for (size_t count = 0; !take(parser, closing); count++) {
        g_autoptr(json_object) key = NULL;
        g_autoptr(json_object) element = NULL;
        if (is_object && !parse_key(parser, *value, &key))
            return false;
        const char *start = parser->at;
        if (!parse_value(parser, depth + 1, &element))
            return false;
        json_object *kept =
            count < UNFOLDED_LIMIT ? json_object_get(element) : fold(element, start, parser->at);
        if (is_object)
            json_object_object_add(*value, json_object_get_string(key), kept);
        else
            json_object_array_add(*value, kept);
        if (!take(parser, ',') && *parser->at != closing)
            return fail(parser, is_object ? json_tokener_error_parse_object_value_sep
                                          : json_tokener_error_parse_array);
    }
    return true;
}

/* What parse_value() holds at one time. A row is a folded object. */
struct holding {
    size_t values;
    size_t rows;
};

struct open_list {
    size_t entries;
    bool is_row;
    struct holding before;
};

static void skip_string(struct document_parser *parser, char quote)
{
    const char stops[] = {quote, '\\', '\0'};
    while (*(parser->at += strcspn(parser->at, stops)) == '\\')
        parser->at += parser->at[1] ? 2 : 1;
    parser->at += *parser->at != '\0';
}

/* Names the limit that parsing `text` would exceed, or returns NULL. It allocates nothing, and
 * takes text that is malformed or cut short. */
static const char *find_exceeded_limit(const char *text)
{
    struct document_parser parser = {.at = text, .end = text + strlen(text)};
    struct open_list lists[JSON_TOKENER_DEFAULT_DEPTH + 1] = {0};
    struct open_list *list = lists;
    struct holding held = {0};
    for (char next; (next = skip_space(&parser));) {
        parser.at++;
        if (next == '"' || next == '\'') {
            skip_string(&parser, next);
        } else if (next == ',') {
            list->entries++;
            held.values++;
        } else if (next == '{' || next == '[') {
            if (list == &lists[JSON_TOKENER_DEFAULT_DEPTH])
                break;
            list[1] = (struct open_list){0, next == '{' && list->entries >= UNFOLDED_LIMIT, held};
            list++;
            held.values++;
        } else if ((next == '}' || next == ']') && list > lists) {
            /* The comma before a row was counted as a value. */
            if (list->is_row && list->before.values)
                held = (struct holding){list->before.values - 1, list->before.rows + 1};
            list--;
        }
        if (held.rows > ROW_LIMIT)
            return "4,000,000 rows";
        if (held.values > VALUE_LIMIT)
            return "100,000 values outside its rows";
    }
    return NULL;
}

/* Returns the one object that `text` holds. On failure it returns NULL, with the cause in `problem`
 * and the position in *stop. */
static json_object *parse_document(const char *text, GString *problem, const char **stop)
{
    struct document_parser parser = {text, text + strlen(text), json_tokener_new(), problem};
    g_autoptr(json_object) top = NULL;
    if (parse_value(&parser, 0, &top)) {
        if (!json_object_is_type(top, json_type_object))
            g_string_assign(problem, "it does not start with {");
        else if (skip_space(&parser))
            g_string_assign(problem, "there is more after the closing }");
    }
    json_tokener_free(parser.tokener);
    *stop = parser.at;
    return problem->len ? NULL : g_steal_pointer(&top);
}

json_object *document_unfold(json_object *element)
{
    if (!element || json_object_get_userdata(element) != &folded_mark)
        return json_object_get(element);
    g_autoptr(GString) problem = g_string_new(NULL);
    const char *stop;
    return parse_document(json_object_get_string(element), problem, &stop);
}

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
        const char *excess = find_exceeded_limit(text->str);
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
    json_object *top = parse_document(text, problem, &stop);
    if (!top)
        error_set(error, ERROR_DAMAGED,
                  "%s is not valid JSON at line %u: %s; mend it or write it anew", path,
                  line_at(text, (size_t)(stop - text)),
                  strstr(text, "\n<<<<<<< ") ? "it holds a merge conflict" : problem->str);
    return top;
}

void document_complain(const struct document_place *place, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *complaint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *name = place->name ? g_strdup_printf(" '%s'", place->name) : g_strdup("");
    error_set(error, ERROR_DAMAGED, "%s: %s%s %s", place->path, place->what, name, complaint);
}

json_object *document_find(const struct document_place *place, const char *key)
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

bool document_get(const struct document_place *place, const char *key, json_type type,
                  json_object **value, GError **error)
{
    static const char *const types[] = {
        [json_type_boolean] = "true or false", [json_type_int] = "a whole number",
        [json_type_object] = "an object",      [json_type_array] = "an array",
        [json_type_string] = "text in quotes",
    };
    *value = document_find(place, key);
    if (!*value)
        return FAIL_AT(place, error, "lacks \"%s\", which takes %s", key, types[type]);
    return json_object_is_type(*value, type) ||
           FAIL_AT(place, error, "has %s for \"%s\", which takes %s", spell(*value), key,
                   types[type]);
}

bool document_get_number(const struct document_place *place, const char *key, uint64_t *number,
                         GError **error)
{
    json_object *value;
    if (!document_get(place, key, json_type_int, &value, error))
        return false;
    *number = json_object_get_uint64(value);
    /* json-c turns every larger number into the largest. */
    return (json_object_get_int64(value) >= 0 && *number < UINT64_MAX) ||
           FAIL_AT(place, error, "has a \"%s\" that is negative or beyond 64 bits", key);
}

bool document_get_signed(const struct document_place *place, const char *key, uint64_t *number,
                         GError **error)
{
    json_object *value;
    if (!document_get(place, key, json_type_int, &value, error))
        return false;
    *number = (uint64_t)json_object_get_int64(value);
    return *number + CALL_FIGURE_LIMIT <= 2 * CALL_FIGURE_LIMIT ||
           FAIL_AT(place, error, "has a \"%s\" that is beyond 61 bits", key);
}

bool document_get_source(const struct document_place *place, enum cost_source *source,
                         GError **error)
{
    const char *name = cost_source_name(COSTS_OF_INTERVALS);
    if (document_find(place, "costs") && !document_get_text(place, "costs", &name, error))
        return false;
    for (*source = COSTS_OF_INTERVALS; *source <= COSTS_OF_FUNCTIONS; ++*source)
        if (strcmp(name, cost_source_name(*source)) == 0)
            return true;
    *source = COSTS_OF_INTERVALS;
    return FAIL_AT(place, error,
                   "has \"%s\" for \"costs\", which takes intervals, samples, calls or functions",
                   name);
}

bool document_get_text(const struct document_place *place, const char *key, const char **text,
                       GError **error)
{
    json_object *value;
    if (!document_get(place, key, json_type_string, &value, error))
        return false;
    *text = json_object_get_string(value);
    return true;
}

bool document_get_optional_number(const struct document_place *place, const char *key,
                                  uint64_t *number, GError **error)
{
    return !document_find(place, key) || document_get_number(place, key, number, error);
}

bool document_get_optional_flag(const struct document_place *place, const char *key, bool *flag,
                                GError **error)
{
    json_object *value;
    if (!document_find(place, key))
        return true;
    if (!document_get(place, key, json_type_boolean, &value, error))
        return false;
    *flag = json_object_get_boolean(value);
    return true;
}

bool document_check_keys(const struct document_place *place, const char *const *keys,
                         GError **error)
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
