/* `stack_collapse`: folded stacks whose root frame is "rustc", whatever the program was. */
#include "analyzers/costs/stacks.h"
#include "analyzers/measureme/outputs.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

#define ROOT_FRAME "rustc"

static void write_line(struct writer *writer, const GString *path, uint64_t self)
{
    text_add_bytes(writer->text, path->str, path->len);
    text_add(writer->text, " ");
    text_add_unsigned(writer->text, self);
    text_add(writer->text, "\n");
    writer_advance(writer);
}

/* Depth first. No escaped frame holds a semicolon, so the last one starts the last frame. */
static void write_descendants(struct writer *writer, const struct stacks *stacks, uint32_t program,
                              GString *path)
{
    uint32_t number = stacks_node(stacks, program)->first_child;
    while (number != NO_NODE && !writer->failure) {
        text_add(path, ";");
        escape_folded(path, stacks_label(stacks, number));
        if (stacks_is_measured(stacks, number))
            write_line(writer, path, stacks_node(stacks, number)->self);
        uint32_t next = stacks_node(stacks, number)->first_child;
        for (; next == NO_NODE && number != program; number = stacks_node(stacks, number)->parent) {
            g_string_truncate(path,
                              (size_t)((char *)memrchr(path->str, ';', path->len) - path->str));
            next = stacks_node(stacks, number)->next_sibling;
        }
        number = next;
    }
}

bool measureme_write_stacks(struct inputs *inputs, struct writer *writer, GError **error)
{
    struct stacks stacks;
    bool is_built = stacks_init(&stacks, inputs, error);
    if (is_built) {
        g_autoptr(GString) path = g_string_new(ROOT_FRAME);
        if (stacks.totals.source == COSTS_OF_INTERVALS)
            write_line(writer, path, stacks.totals.gaps);
        for (uint32_t program = stacks_node(&stacks, ROOT_NODE)->first_child; program != NO_NODE;
             program = stacks_node(&stacks, program)->next_sibling)
            write_descendants(writer, &stacks, program, path);
    }
    stacks_finish(&stacks);
    return is_built;
}
