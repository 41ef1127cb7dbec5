/* CSV for a database: a row for each stack of each process. The columns are the same for every
 * input, so that one table takes all exports. */
#include "analyzers/export/exports.h"
#include "analyzers/export/origin.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

#define HEADER "start,host,program,pid,build_id,tags,counter,unit,partial,stack,count,self\n"

struct stack_rows {
    struct writer *writer;
    const struct stacks *stacks;
    const struct data_quality *data_quality;
    GString *lead; /* the fields that the rows of one process share */
    GString *path;
    GArray *lengths; /* of size_t: what `path` had before each open frame */
};

/* As in folded stacks, a semicolon within a part becomes its full-width form. */
static void add_part(GString *list, const char *text)
{
    for (const char *end; (end = strchr(text, ';')); text = end + 1) {
        text_add_bytes(list, text, (size_t)(end - text));
        text_add(list, "；");
    }
    text_add(list, text);
}

/* ClickHouse takes a field that starts with an apostrophe for one that is quoted by them, and drops
 * the spaces around a field without quotes. So every text gets quotes. */
static void add_field(GString *out, const char *text)
{
    const size_t start = out->len;
    escape_csv(out, text);
    if (out->str[start] != '"')
        g_string_append_c(g_string_insert_c(out, (gssize)start, '"'), '"');
    text_add(out, ",");
}

static bool is_partial(const struct data_quality *data_quality)
{
    return data_quality->is_incomplete || data_quality->is_invalid || data_quality->lost ||
           data_quality->lacks_totals || time_range_is_set(data_quality->range);
}

static void describe_process(struct stack_rows *rows, const struct origin *origin)
{
    g_autoptr(GString) tags = g_string_new(NULL);
    for (char **tag = origin->tags; *tag; tag += 2) {
        text_add(tags, tags->len ? ";" : "");
        add_part(tags, tag[0]);
        text_add(tags, "=");
        add_part(tags, tag[1]);
    }
    GString *lead = rows->lead;
    g_string_printf(lead, "%s,", origin->start);
    add_field(lead, origin->host);
    add_field(lead, origin->program);
    g_string_append_printf(lead, "%s,", origin->pid);
    add_field(lead, origin->build_id);
    add_field(lead, tags->str);
    add_field(lead, rows->data_quality->unit.counter);
    add_field(lead, rows->data_quality->unit.name);
    text_add(lead, is_partial(rows->data_quality) ? "1," : "0,");
}

static void enter(void *context, uint32_t number)
{
    struct stack_rows *rows = context;
    const struct node *node = stacks_node(rows->stacks, number);
    g_array_append_val(rows->lengths, rows->path->len);
    if (node->parent == ROOT_NODE) {
        struct origin origin;
        origin_init(&origin, stacks_label(rows->stacks, number));
        describe_process(rows, &origin);
        text_add(rows->path, "[");
        add_part(rows->path, origin.program);
        text_add(rows->path, "]");
        origin_finish(&origin);
    } else {
        text_add(rows->path, ";");
        add_part(rows->path, stacks_label(rows->stacks, number));
    }
    const uint64_t count = node->parent == ROOT_NODE ? 0 : node->count;
    if (!stacks_is_measured(rows->stacks, number) || !(count || node->self) ||
        rows->writer->failure)
        return;
    GString *out = rows->writer->text;
    text_add_bytes(out, rows->lead->str, rows->lead->len);
    add_field(out, rows->path->str);
    text_add_unsigned(out, count);
    text_add(out, ",");
    text_add_unsigned(out, node->self);
    text_add(out, "\n");
    writer_advance(rows->writer);
}

static void leave(void *context, uint32_t number G_GNUC_UNUSED)
{
    struct stack_rows *rows = context;
    g_string_truncate(rows->path, g_array_index(rows->lengths, size_t, rows->lengths->len - 1));
    g_array_set_size(rows->lengths, rows->lengths->len - 1);
}

bool export_stack_rows(struct inputs *inputs,
                       const struct mmprof_export_options *options G_GNUC_UNUSED,
                       struct writer *writer, GError **error)
{
    struct stacks stacks;
    const bool is_built = stacks_init_by_origin(&stacks, inputs, NULL, origin_name_process, error);
    if (is_built) {
        g_autoptr(GString) lead = g_string_new(NULL);
        g_autoptr(GString) path = g_string_new(NULL);
        g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(size_t));
        struct stack_rows rows = {writer, &stacks, &inputs->data_quality, lead, path, lengths};
        text_add(writer->text, HEADER);
        stacks_descend(&stacks, ROOT_NODE, enter, leave, &rows);
    }
    stacks_finish(&stacks);
    return is_built;
}
