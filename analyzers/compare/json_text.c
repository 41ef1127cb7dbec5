/* Parses JSON. As json-c does, it lets comments and trailing commas pass. */
#include "analyzers/compare/json_text.h"

#include <stdbool.h>
#include <string.h>

enum {
    UNFOLDED_LIMIT = 64, /* entries of one list */
    VALUE_LIMIT = 100000,
    ROW_LIMIT = 4000000,
    SAFE_DIGITS = 18, /* of an int64_t */
};

static char folded_mark;

struct parser {
    const char *at;
    const char *end;
    json_tokener *tokener;
    GString *problem;
};

static bool fail(const struct parser *parser, enum json_tokener_error error)
{
    g_string_assign(parser->problem,
                    json_tokener_error_desc(*parser->at ? error : json_tokener_error_parse_eof));
    return false;
}

/* Gives the next character that means something. */
static char skip_space(struct parser *parser)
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

static bool take(struct parser *parser, char wanted)
{
    const bool is_there = skip_space(parser) == wanted;
    parser->at += is_there;
    return is_there;
}

/* Nearly every token is one of these, and each call of json-c's parser sets up a locale. */
static bool take_plain_scalar(struct parser *parser, json_object **value)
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

static bool parse_scalar(struct parser *parser, json_object **value)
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

static bool parse_key(struct parser *parser, json_object *object, json_object **key)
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
static bool parse_value(struct parser *parser, int depth,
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

static void skip_string(struct parser *parser, char quote)
{
    const char stops[] = {quote, '\\', '\0'};
    while (*(parser->at += strcspn(parser->at, stops)) == '\\')
        parser->at += parser->at[1] ? 2 : 1;
    parser->at += *parser->at != '\0';
}

const char *json_text_find_excess(const char *text)
{
    struct parser parser = {.at = text, .end = text + strlen(text)};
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

json_object *json_text_parse(const char *text, GString *problem, const char **stop)
{
    struct parser parser = {text, text + strlen(text), json_tokener_new(), problem};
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

json_object *json_text_unfold(json_object *element)
{
    if (!element || json_object_get_userdata(element) != &folded_mark)
        return json_object_get(element);
    g_autoptr(GString) problem = g_string_new(NULL);
    const char *stop;
    return json_text_parse(json_object_get_string(element), problem, &stop);
}
