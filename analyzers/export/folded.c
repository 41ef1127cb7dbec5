/* Folded stacks: a line of "program;outer;inner SELF" for each stack, in the order of their bytes.
 */
#include "analyzers/costs/stacks.h"
#include "analyzers/export/exports.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

/* A node gives two pieces of output: its own line, "name 12", and those below it, "name;...". They
 * are sorted apart, because a sibling such as "name2" comes between them. */
struct folded_piece {
    char *text; /* the name and the byte after it */
    uint32_t node;
    bool is_line;
    size_t prefix_length;
};

static int compare_pieces_reversed(const void *left, const void *right)
{
    return strcmp(((const struct folded_piece *)right)->text,
                  ((const struct folded_piece *)left)->text);
}

static void push_piece(GArray *pending, const struct stacks *stacks, struct folded_piece piece)
{
    GString *text = g_string_new(NULL);
    escape_folded(text, stacks_label(stacks, piece.node));
    text_add(text, piece.is_line ? " " : ";");
    piece.text = g_string_free(text, false);
    g_array_append_val(pending, piece);
}

static void push_children(GArray *pending, const struct stacks *stacks, uint32_t parent,
                          size_t prefix_length)
{
    unsigned first = pending->len;
    for (uint32_t child = stacks_node(stacks, parent)->first_child; child != NO_NODE;
         child = stacks_node(stacks, child)->next_sibling) {
        if (stacks_is_measured(stacks, child))
            push_piece(pending, stacks, (struct folded_piece){NULL, child, true, prefix_length});
        if (stacks_node(stacks, child)->first_child != NO_NODE)
            push_piece(pending, stacks, (struct folded_piece){NULL, child, false, prefix_length});
    }
    qsort(&g_array_index(pending, struct folded_piece, first), pending->len - first,
          sizeof(struct folded_piece), compare_pieces_reversed);
}

static void write_lines(struct writer *writer, const struct stacks *stacks)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct folded_piece));
    g_autoptr(GString) path = g_string_new(NULL);
    push_children(pending, stacks, ROOT_NODE, 0);
    while (pending->len) {
        struct folded_piece piece = g_array_index(pending, struct folded_piece, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_string_truncate(path, piece.prefix_length);
        text_add(path, piece.text);
        g_free(piece.text);
        if (!piece.is_line) {
            push_children(pending, stacks, piece.node, path->len);
        } else if (!writer->failure) {
            text_add_bytes(writer->text, path->str, path->len);
            text_add_unsigned(writer->text, stacks_node(stacks, piece.node)->self);
            text_add(writer->text, "\n");
            writer_advance(writer);
        }
    }
}

bool export_folded(struct inputs *inputs, const struct mmprof_export_options *options G_GNUC_UNUSED,
                   struct writer *writer, GError **error)
{
    struct stacks stacks;
    bool is_built = stacks_init(&stacks, inputs, error);
    if (is_built && stacks.totals.threads)
        write_lines(writer, &stacks);
    stacks_finish(&stacks);
    return is_built;
}
