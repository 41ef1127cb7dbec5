/* `Tn TYPE` comes before the argument that it declares. The type cannot just be cut out, since the
 * rest of the symbol refers to its parts by number. So `Tn` becomes a marker argument, libiberty
 * parses the type as one more argument, and both are then taken out of the tree. */
#include "decoder/elf/demangle_clang.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define MARK "Tn"
#define MARKER_ARGUMENT "Li" MARK "E" /* a literal int, whose digits libiberty does not check */

enum {
    LONGEST_SYMBOL = DEMANGLE_RECURSION_LIMIT / 2 /* as in libiberty's other entry points */
};

/* The size of the token that starts a text, as far as that keeps identifiers from being searched.
 */
static size_t measure_token(const char *text)
{
    static const char digits[] = "0123456789";
    if (g_ascii_isdigit(text[0])) {
        const size_t prefix = strspn(text, digits);
        return prefix + strnlen(text + prefix, (size_t)g_ascii_strtoull(text, NULL, 10));
    }
    /* A literal of a built-in type, a constructor or a destructor. */
    if (text[0] == 'L' && g_ascii_islower(text[1]))
        return strcspn(text, "E");
    if (strchr("CD", text[0]) && g_ascii_isdigit(text[1]))
        return 2;
    /* A substitution, a template parameter or the size of an array. */
    const size_t number = strspn(text + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return strchr("STA", text[0]) && text[1 + number] == '_' ? number + 2 : 1;
}

static char *mark_declarations(const char *symbol)
{
    GString *text = g_string_new(NULL);
    for (size_t size; *symbol; symbol += size) {
        const bool is_pack = g_str_has_prefix(symbol, "TpTn");
        const bool is_declaration = is_pack || g_str_has_prefix(symbol, "Tn");
        size = is_declaration ? strlen(is_pack ? "TpTn" : "Tn") : measure_token(symbol);
        g_string_append_len(text, is_declaration ? MARKER_ARGUMENT : symbol,
                            is_declaration ? -1 : (gssize)size);
    }
    return g_string_free(text, FALSE);
}

static bool is_marker(const struct demangle_component *argument)
{
    if (!argument || argument->type != DEMANGLE_COMPONENT_LITERAL)
        return false;
    return g_str_has_prefix(argument->u.s_binary.right->u.s_name.s, MARK);
}

/* Of the nodes with two children, those that can lead to a function's template arguments. */
static bool may_hold_arguments(enum demangle_component_type type)
{
    switch (type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
    case DEMANGLE_COMPONENT_FUNCTION_TYPE:
    case DEMANGLE_COMPONENT_ARGLIST:
    case DEMANGLE_COMPONENT_CONST:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_POINTER:
    case DEMANGLE_COMPONENT_REFERENCE:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
        return true;
    default:
        return false;
    }
}

/* Substitutions let nodes be shared, hence `seen`. */
static void remove_declarations(struct demangle_component *node, GHashTable *seen)
{
    if (!node || !may_hold_arguments(node->type) || !g_hash_table_add(seen, node))
        return;
    while (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST && is_marker(node->u.s_binary.left)) {
        const struct demangle_component *type = node->u.s_binary.right;
        if (!type || !type->u.s_binary.right)
            return;
        node->u.s_binary = type->u.s_binary.right->u.s_binary;
    }
    remove_declarations(node->u.s_binary.left, seen);
    remove_declarations(node->u.s_binary.right, seen);
}

struct demangle_component *demangle_parse_clang(const char *symbol, int options, char **text,
                                                void **memory)
{
    if (!strstr(symbol, MARK) || strlen(symbol) > LONGEST_SYMBOL)
        return NULL;
    *text = mark_declarations(symbol);
    struct demangle_component *tree = cplus_demangle_v3_components(*text, options, memory);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    remove_declarations(tree, seen);
    return tree;
}
