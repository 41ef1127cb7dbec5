/* The linkage name is the symbol. gcc gives none for a function that is private to its unit, and
 * spells template arguments unlike the demangler, so there the symbol of an out-of-line copy comes
 * next. A function with neither is named by the namespaces and classes around its declaration. */
#include "decoder/dwarf/function_names.h"

#include <dwarf.h>

#include "decoder/demangle/demangle.h"

enum {
    LONGEST_CHAIN = 16,
    DEEPEST_NESTING = 64,
    DEEPEST_LOCAL_CLASS = 3,
};

static char *name_entry(Dwarf_Die *entry, const struct function *own_copy, unsigned depth);

static const char *read_text(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Die find_declaration(Dwarf_Die entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < LONGEST_CHAIN &&
                    (dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) ||
                     dwarf_attr(&entry, DW_AT_specification, &attribute)) &&
                    dwarf_formref_die(&attribute, &next);
         i++)
        entry = next;
    return entry;
}

/* Entries have no links to their parents, but each comes before its descendants. */
static bool step_towards(Dwarf_Die *ancestor, const Dwarf_Die *target)
{
    Dwarf_Die next;
    if (dwarf_child(ancestor, &next) != 0)
        return false;
    do
        *ancestor = next;
    while (ancestor->addr != target->addr && dwarf_siblingof(ancestor, &next) == 0 &&
           (uintptr_t)next.addr <= (uintptr_t)target->addr);
    return ancestor->addr != target->addr;
}

static void append_scope(GString *text, Dwarf_Die *scope, const char *member, unsigned depth)
{
    const int tag = dwarf_tag(scope);
    const char *name = read_text(scope, DW_AT_name);
    if (tag == DW_TAG_lexical_block)
        return;
    if (tag == DW_TAG_subprogram) {
        g_autofree char *function = name_entry(scope, NULL, depth + 1);
        g_string_assign(text, function ? function : "");
    } else if (name) {
        g_string_append(text, name);
    } else if (tag == DW_TAG_namespace) {
        g_string_append(text, "(anonymous namespace)");
    } else {
        g_string_append(text,
                        g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}");
    }
    g_string_append(text, "::");
}

static char *qualify(Dwarf_Die *declaration, Dwarf_Die scope, const char *name, unsigned depth)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < DEEPEST_NESTING && step_towards(&scope, declaration); i++)
        append_scope(text, &scope, name, depth);
    return g_string_free(g_string_append(text, name), FALSE);
}

static bool is_c(Dwarf_Die *unit)
{
    const int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* A linker may have folded the copy into another function with the same code. */
static bool is_copy_of(const struct function *copy, const char *name)
{
    if (g_str_has_prefix(name, "operator"))
        return true;
    name += name[0] == '~';
    g_autofree char *word = g_strndup(name, strcspn(name, "<"));
    bool is_found = strstr(copy->symbol, word);
    for (guint i = 0; !is_found && copy->aliases && i < copy->aliases->len; i++)
        is_found = strstr(copy->aliases->pdata[i], word);
    return is_found;
}

static char *name_entry(Dwarf_Die *entry, const struct function *own_copy, unsigned depth)
{
    const char *symbol = read_text(entry, DW_AT_linkage_name);
    if (!symbol)
        symbol = read_text(entry, DW_AT_MIPS_linkage_name);
    if (symbol && demangle_is_mangled(symbol))
        return demangle(symbol, DEMANGLE_NAME);
    const char *name = read_text(entry, DW_AT_name);
    if (!name)
        return g_strdup(symbol);
    if (own_copy && is_copy_of(own_copy, name)) {
        g_autofree char *stem = g_strndup(own_copy->symbol, demangle_stem_length(own_copy->symbol));
        return demangle(stem, DEMANGLE_NAME);
    }
    Dwarf_Die declaration = find_declaration(*entry), unit;
    /* In C a linkage name is an `asm` label, such as glibc's __GI_strlen. */
    if (!dwarf_diecu(&declaration, &unit, NULL, NULL) || is_c(&unit) || depth > DEEPEST_LOCAL_CLASS)
        return g_strdup(name);
    return symbol ? g_strdup(symbol) : qualify(&declaration, unit, name, depth);
}

char *debug_function_name(Dwarf_Die *entry, const struct function *own_copy)
{
    return name_entry(entry, own_copy, 0);
}
