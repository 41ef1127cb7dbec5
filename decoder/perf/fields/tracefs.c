/* Reads the text of one tracefs format, through libtraceevent.
 *
 * That library trusts its input: on damaged text it can leak, crash or print, and it rejects some
 * names and declarations that kernels write. So it gets only the field lines, each checked and
 * brought into the form "TYPE NAME[COUNT]", under a heading of ours and with no `print fmt`. */
#include "decoder/perf/fields/tracefs.h"

#include <event-parse.h>

#include "decoder/base/encoding.h"
#include "decoder/base/lines.h"
#include "decoder/perf/fields/eventheader.h"

#define WORD_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum {
    FIELD_LIMIT = 1024,
    LINE_LIMIT = 1024,
    LOCATOR_SIZE = 4
};

/* The library's tokenizer keeps its state in globals. */
static GMutex library_lock;

void tracefs_init(struct tracefs *tracefs)
{
    *tracefs = (struct tracefs){
        .texts = g_string_chunk_new(4096),
        .field_line = g_regex_new("^field(?: special)?:([^;]+)(;[ \t]*offset:[0-9]{1,9};[ \t]*"
                                  "size:[0-9]{1,9};(?:[ \t]*signed:[01];)?)$",
                                  G_REGEX_RAW, 0, NULL),
    };
}

void tracefs_finish(struct tracefs *tracefs)
{
    g_string_chunk_free(tracefs->texts);
    g_regex_unref(tracefs->field_line);
}

/* Blanks out every "[...]". Returns whether there was one. The count is 0 where it is not given as
 * plain numbers: older kernels leave it as in their source, such as "sizeof(struct in6_addr)". */
static bool cut_dimensions(char *declaration, unsigned *count)
{
    bool is_array = false;
    uint64_t product = 1;
    for (char *open = declaration, *close;
         (open = strchr(open, '[')) && (close = strchr(open, ']'));) {
        guint64 dimension = 0;
        *close = '\0';
        g_ascii_string_to_unsigned(open + 1, 10, 0, UINT16_MAX, &dimension, NULL);
        product = product * dimension <= UINT16_MAX ? product * dimension : 0;
        memset(open, ' ', (size_t)(close + 1 - open));
        is_array = true;
    }
    *count = (unsigned)product;
    return is_array;
}

static bool append_field(GString *out, const struct tracefs *tracefs, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(line) > LINE_LIMIT || !g_regex_match(tracefs->field_line, line, 0, &match))
        return false;
    g_autofree char *declaration = g_match_info_fetch(match, 1);
    g_autofree char *layout = g_match_info_fetch(match, 2);
    unsigned count;
    const bool is_array = cut_dimensions(declaration, &count);
    g_strstrip(g_strcanon(g_strdelimit(declaration, ".", '_'), WORD_CHARACTERS "*", ' '));
    /* It takes at least a type and a name. The tokenizer replaces some words that end in _PR_FMT.
     */
    if (!strspn(declaration, WORD_CHARACTERS) || !strpbrk(declaration, " *") ||
        g_str_has_suffix(declaration, "*") || strstr(declaration, "_PR_FMT"))
        return false;
    g_string_append_printf(out, "\tfield:%s", declaration);
    if (is_array)
        g_string_append_printf(out, "[%u]", count);
    g_string_append_printf(out, "%s\n", layout);
    return true;
}

static bool has_word(const char *type, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = type; (at = strstr(at, word)); at += length)
        if ((at == type || strchr(" _", at[-1])) && strchr(" [", at[length]))
            return true;
    return false;
}

/* For an array whose count is not given. 0 if the type does not tell. */
static uint32_t size_of_element(const struct tracefs *tracefs, const struct tep_format_field *field)
{
    static const struct {
        const char *word;
        uint32_t size;
    } types[] = {
        {"long long", 8}, {"u64", 8}, {"s64", 8},      {"uint64_t", 8}, {"int64_t", 8},
        {"short", 2},     {"u16", 2}, {"s16", 2},      {"uint16_t", 2}, {"int16_t", 2},
        {"u32", 4},       {"s32", 4}, {"uint32_t", 4}, {"int32_t", 4},  {"pid_t", 4},
        {"char", 1},      {"s8", 1},  {"int8_t", 1},
    };
    if (field->flags & TEP_FIELD_IS_POINTER)
        return tracefs->long_size;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (has_word(field->type, types[i].word))
            return types[i].size;
    if (has_word(field->type, "long"))
        return tracefs->long_size;
    return has_word(field->type, "int") || has_word(field->type, "unsigned") ? 4 : 0;
}

static enum field_place place_of(const struct tep_format_field *field)
{
    if (field->flags & TEP_FIELD_IS_DYNAMIC && field->size == LOCATOR_SIZE)
        return field->flags & TEP_FIELD_IS_RELATIVE ? PLACE_RELATIVE : PLACE_ABSOLUTE;
    return field->size == 0 ? PLACE_REST : PLACE_FIXED;
}

/* The library also calls arrays of u8 strings, but those hold addresses and packets. */
static enum field_shape shape_of(const struct tep_format_field *parsed,
                                 const struct tracepoint_field *field)
{
    const uint32_t size = field->number_size;
    const bool is_single = field->place == PLACE_FIXED && !(parsed->flags & TEP_FIELD_IS_ARRAY);
    if ((size != 1 && size != 2 && size != 4 && size != 8) || has_word(parsed->type, "cpumask_t") ||
        (has_word(parsed->type, "struct") && !(parsed->flags & TEP_FIELD_IS_POINTER)))
        return SHAPE_BYTES;
    if (is_single)
        return SHAPE_NUMBER;
    if (size > 1)
        return SHAPE_NUMBERS;
    if (has_word(parsed->type, "char") && !has_word(parsed->type, "unsigned") &&
        !has_word(parsed->type, "signed"))
        return SHAPE_STRING;
    return field->number_type == DATUM_SIGNED ? SHAPE_NUMBERS : SHAPE_BYTES;
}

static struct tracepoint_field convert_field(const struct tracefs *tracefs,
                                             const struct tep_format_field *parsed)
{
    struct tracepoint_field field = {
        .offset = (uint32_t)parsed->offset,
        .size = (uint32_t)parsed->size,
        .number_size = parsed->elementsize,
        .place = place_of(parsed),
        .number_type = parsed->flags & TEP_FIELD_IS_SIGNED ? DATUM_SIGNED : DATUM_UNSIGNED,
        .is_big_endian = tracefs->is_big_endian,
    };
    if (parsed->flags & TEP_FIELD_IS_POINTER)
        field.number_type = DATUM_HEXADECIMAL;
    if (field.place != PLACE_FIXED || (parsed->flags & TEP_FIELD_IS_ARRAY && !parsed->arraylen))
        field.number_size = size_of_element(tracefs, parsed);
    field.shape = shape_of(parsed, &field);
    return field;
}

static void convert_fields(const struct tracefs *tracefs, const struct tep_event *event,
                           struct tracepoint *tracepoint)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    tracepoint->fields = g_new(struct tracepoint_field, (size_t)event->format.nr_fields);
    for (const struct tep_format_field *parsed = event->format.fields; parsed;
         parsed = parsed->next) {
        struct tracepoint_field *field = &tracepoint->fields[tracepoint->field_count];
        *field = convert_field(tracefs, parsed);
        field->name = data_unique_name(seen, tracefs->texts, parsed->name);
        if (tracepoint->common_count == tracepoint->field_count++ &&
            g_str_has_prefix(field->name, "common_"))
            tracepoint->common_count++;
    }
}

static void parse_fields(const struct tracefs *tracefs, struct lines *lines,
                         struct tracepoint *tracepoint)
{
    g_autoptr(GString) text = g_string_new("name: event\nID: 1\nformat:\n\n");
    char *line;
    for (size_t count = 0; (line = lines_next(lines)) && !g_str_has_prefix(line, "print fmt:");) {
        if (strcmp(g_strchug(line), "format:") == 0)
            continue;
        if (++count > FIELD_LIMIT || !append_field(text, tracefs, line)) {
            g_autofree char *problem =
                count > FIELD_LIMIT
                    ? g_strdup_printf("its format has more than %d fields", FIELD_LIMIT)
                    : g_strdup_printf("line %zu of its format is not a field", lines->number);
            tracepoint->problem = g_string_chunk_insert_const(tracefs->texts, problem);
            return;
        }
    }
    g_string_append(text, "\nprint fmt: \"\"\n");

    g_mutex_lock(&library_lock);
    struct tep_handle *library = tep_alloc();
    struct tep_event *event = NULL;
    if (library && tep_parse_format(library, &event, text->str, text->len, "system") == 0)
        convert_fields(tracefs, event, tracepoint);
    else
        tracepoint->problem = "libtraceevent cannot read its format";
    tep_free(library);
    g_mutex_unlock(&library_lock);
}

static const char *read_heading(struct lines *lines, const char *key)
{
    char *line = lines_next(lines);
    return line && g_str_has_prefix(line, key) ? g_strchug(line + strlen(key)) : "";
}

static const char *keep_name(const struct tracefs *tracefs, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, (gssize)strnlen(name, LINE_LIMIT));
    return g_string_chunk_insert_const(tracefs->texts, valid);
}

struct tracepoint *tracefs_parse(const struct tracefs *tracefs, const char *system,
                                 const uint8_t *text, size_t size)
{
    g_autoptr(GString) copy = g_string_new_len((const char *)text, (gssize)size);
    encoding_decode(copy, NULL, true);
    struct lines lines;
    lines_init(&lines, copy->str, copy->len);
    const char *name = read_heading(&lines, "name:");
    guint64 id;
    if (!*name ||
        !g_ascii_string_to_unsigned(read_heading(&lines, "ID:"), 10, 0, UINT64_MAX, &id, NULL))
        return NULL;

    struct tracepoint *tracepoint = g_new0(struct tracepoint, 1);
    tracepoint->id = id;
    tracepoint->system = keep_name(tracefs, system);
    tracepoint->name = keep_name(tracefs, name);
    parse_fields(tracefs, &lines, tracepoint);
    eventheader_recognise(tracepoint, tracefs->texts);
    return tracepoint;
}

void tracefs_free_tracepoint(void *tracepoint)
{
    g_free(((struct tracepoint *)tracepoint)->fields);
    g_free(tracepoint);
}
