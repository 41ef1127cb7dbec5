/* Finds an address's unit by the ranges in each unit's first entry, since clang writes no
 * .debug_aranges. Lines come from libdw's table of the unit, and inlined calls from
 * inline_scopes.c. */
#include "decoder/dwarf/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "decoder/demangle/demangle.h"
#include "decoder/dwarf/inline_scopes.h"
#include "decoder/elf/functions.h"
#include "recorder/offline/location.h"

/* An inlined function is named as its symbol would name it, so that its inlined calls and its own
 * code are one row. The linkage name is the symbol. gcc gives none for a function that is private
 * to its unit, and spells template arguments unlike the demangler, so there the symbol of an
 * out-of-line copy comes next. A function with neither is named by the namespaces and classes
 * around its declaration. */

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

/* `own_copy` is the symbol of the function's out-of-line code, or NULL. The result is NULL if the
 * entry has no name. The caller frees it. */
static char *debug_function_name(Dwarf_Die *entry, const struct function *own_copy)
{
    return name_entry(entry, own_copy, 0);
}

/* What libdw and the tables hold for each unit, line and scope, as measured. */
enum {
    BYTES_PER_UNIT = 1024,
    BYTES_PER_LINE = 64,
    BYTES_PER_SCOPE = 128,
};

struct compile_unit {
    Dwarf_Die root; /* in the file that has the lines, so the skeleton of a split unit */
    bool was_read;
    struct split_unit *split;
    struct code_scopes scopes;
    Dwarf_Lines *rows; /* by rising address */
    size_t row_count;
};

/* What a scope's entry says. Reading that again for each line would take most of a look-up. */
struct scope_source {
    struct source_frame definition; /* only an inlined function is named */
    struct source_frame call;
};

struct debug_info {
    const struct functions *functions;
    const struct binary *file;
    struct binary *shared_file; /* what dwz moved out of `file`, or NULL */
    Dwarf *dwarf;
    Dwarf *shared_dwarf;
    struct split_files split_files;
    uint64_t lowest_address;
    GArray *units;
    GArray *unit_spans;
    GArray *sources; /* of struct scope_source, by code_scope.note less 1 */
    GStringChunk *texts;
    GHashTable *names; /* by the `addr` of a function's origin */
    GHashTable *paths; /* by libdw's pointer to the path as it is stored */
    size_t weight;
};

static bool has_entries(const struct binary *binary)
{
    return binary && (binary_section(binary, ".debug_info").data ||
                      binary_section(binary, ".zdebug_info").data);
}

static uint64_t find_lowest_code(const struct binary *binary)
{
    uint64_t lowest = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            lowest = MIN(lowest, header.sh_addr);
    return lowest;
}

static void list_units(struct debug_info *info)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range));
    struct compile_unit unit = {0};
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(info->dwarf, next, &next, NULL, NULL, &unit.root, NULL) == 0;) {
        info->weight += BYTES_PER_UNIT;
        g_array_set_size(ranges, 0);
        if (unit.root.addr)
            code_ranges_of_entry(&unit.root, ranges);
        for (guint i = 0; i < ranges->len; i++) {
            /* Of the units that each had a copy of an inline function, the linker kept the first's.
             */
            const struct code_span span = {g_array_index(ranges, struct address_range, i),
                                           .number = NO_SCOPE - 1 - info->units->len};
            if (span.range.start >= info->lowest_address && span.range.start < span.range.end)
                g_array_append_val(info->unit_spans, span);
        }
        if (ranges->len)
            g_array_append_val(info->units, unit);
    }
    code_spans_sort(info->unit_spans);
}

const struct binary *debug_info_find_file(const struct binary *binary)
{
    const struct binary *file = has_entries(binary) ? binary : binary_debug_file(binary);
    return has_entries(file) ? file : NULL;
}

struct debug_info *debug_info_open(const struct binary *binary, const struct functions *functions)
{
    const struct binary *file = debug_info_find_file(binary);
    if (!file)
        return NULL;
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){
        .functions = functions,
        .file = file,
        .shared_file = binary_open_shared_debug_file(file),
        .split_files = {.program = binary, .skeletons = file},
        .lowest_address = find_lowest_code(file),
        .units = g_array_new(FALSE, FALSE, sizeof(struct compile_unit)),
        .unit_spans = g_array_new(FALSE, FALSE, sizeof(struct code_span)),
        .sources = g_array_new(FALSE, FALSE, sizeof(struct scope_source)),
        .texts = g_string_chunk_new(1 << 14),
        .names = g_hash_table_new(NULL, NULL),
        .paths = g_hash_table_new(NULL, NULL),
    };
    info->dwarf = debug_sections_open(file);
    if (info->dwarf && info->shared_file) {
        info->shared_dwarf = debug_sections_open(info->shared_file);
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    }
    list_units(info);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (guint i = 0; i < info->units->len; i++) {
        struct compile_unit *unit = &g_array_index(info->units, struct compile_unit, i);
        if (unit->was_read)
            code_scopes_finish(&unit->scopes);
        split_unit_close(unit->split);
    }
    split_files_finish(&info->split_files);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    binary_close(info->shared_file);
    g_array_unref(info->units);
    g_array_unref(info->unit_spans);
    g_array_unref(info->sources);
    g_string_chunk_free(info->texts);
    g_hash_table_unref(info->names);
    g_hash_table_unref(info->paths);
    g_free(info);
}

static void read_unit(struct debug_info *info, struct compile_unit *unit)
{
    unit->was_read = true;
    unit->split = split_unit_open(&info->split_files, &unit->root);
    Dwarf_Die *split_root = unit->split ? split_unit_enter(unit->split) : NULL;
    code_scopes_read(&unit->scopes, split_root ? split_root : &unit->root,
                     split_root ? unit->split : NULL, info->lowest_address);
    if (dwarf_getsrclines(&unit->root, &unit->rows, &unit->row_count) != 0)
        unit->row_count = 0;
    info->weight +=
        unit->row_count * BYTES_PER_LINE + (size_t)unit->scopes.items->len * BYTES_PER_SCOPE;
}

/* Gives a file one spelling. Only the file system can take ".." out of a path with symbolic links,
 * such as clang's /bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include. */
static char *complete_path(const char *folder, const char *path)
{
    /* libdw has already put the folder before some paths, which shows only if that is relative. */
    const bool is_whole = !folder || path[0] == '/' ||
                          (g_str_has_prefix(path, folder) && path[strlen(folder)] == '/');
    g_autofree char *whole = g_build_filename(is_whole ? "" : folder, path, NULL);
    char real[PATH_MAX];
    if (whole[0] == '/')
        return strstr(whole, "/../") && realpath(whole, real)
                   ? g_strdup(real)
                   : g_canonicalize_filename(whole, NULL);
    if (g_str_has_prefix(whole, "../"))
        return g_steal_pointer(&whole);
    g_autofree char *rooted = g_canonicalize_filename(whole, "/");
    return g_strdup(rooted + 1);
}

static const char *keep_path(struct debug_info *info, Dwarf_Die *root, const char *path)
{
    if (!path || strcmp(path, "???") == 0) /* libdw's file number 0 before DWARF 5 */
        return NULL;
    char *kept = g_hash_table_lookup(info->paths, path);
    if (!kept) {
        Dwarf_Attribute attribute;
        g_autofree char *whole =
            complete_path(dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute)), path);
        kept = g_string_chunk_insert_const(info->texts, whole);
        g_hash_table_insert(info->paths, (void *)(uintptr_t)path, kept);
    }
    return kept;
}

/* A file's number counts in the line table of the unit that has the attribute. */
static const char *read_file(struct debug_info *info, struct compile_unit *unit,
                             Dwarf_Attribute *attribute)
{
    Dwarf_Die root = unit->root;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(attribute, &number) != 0 ||
        (!unit->split && !dwarf_cu_die(attribute->cu, &root, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&root, &files, NULL) != 0)
        return NULL;
    return keep_path(info, &root, dwarf_filesrc(files, number, NULL, NULL));
}

static uint32_t read_line(Dwarf_Attribute *attribute)
{
    Dwarf_Word line;
    return dwarf_formudata(attribute, &line) == 0 ? (uint32_t)line : 0;
}

static const char *name_function(struct debug_info *info, const struct compile_unit *unit,
                                 Dwarf_Die *entry)
{
    void *origin = code_scope_origin(*entry).addr, *kept;
    if (g_hash_table_lookup_extended(info->names, origin, NULL, &kept))
        return kept;
    const uint64_t copy = GPOINTER_TO_SIZE(g_hash_table_lookup(unit->scopes.own_copies, origin));
    g_autofree char *name =
        debug_function_name(entry, copy ? functions_find(info->functions, copy) : NULL);
    kept = name && *name ? g_string_chunk_insert_const(info->texts, name) : NULL;
    g_hash_table_insert(info->names, origin, kept);
    return kept;
}

static Dwarf_Line *find_row(const struct compile_unit *unit, uint64_t address, uint64_t *end)
{
    if (address < unit->scopes.end_of_dropped) {
        *end = MIN(*end, unit->scopes.end_of_dropped);
        return NULL;
    }
    Dwarf_Line *last = NULL;
    for (size_t low = 0, high = unit->row_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        Dwarf_Line *row = dwarf_onesrcline(unit->rows, middle);
        Dwarf_Addr start = 0;
        dwarf_lineaddr(row, &start);
        if (start <= address) {
            last = row;
            low = middle + 1;
        } else {
            *end = MIN(*end, start);
            high = middle;
        }
    }
    bool ends_sequence = true;
    dwarf_lineendsequence(last, &ends_sequence);
    return ends_sequence ? NULL : last;
}

static struct source_frame find_line(struct debug_info *info, struct compile_unit *unit,
                                     uint64_t address, uint64_t *end)
{
    Dwarf_Line *row = find_row(unit, address, end);
    int line = 0;
    dwarf_lineno(row, &line);
    return (struct source_frame){.file =
                                     keep_path(info, &unit->root, dwarf_linesrc(row, NULL, NULL)),
                                 .line = (uint32_t)line};
}

/* The result lasts until the next call. */
static const struct scope_source *find_source(struct debug_info *info, struct compile_unit *unit,
                                              struct code_scope *scope)
{
    if (!scope->note) {
        Dwarf_Die *entry = &scope->entry;
        Dwarf_Attribute room;
        struct scope_source source = {0};
        if (scope->caller != NO_SCOPE)
            source.definition.function = name_function(info, unit, entry);
        source.definition.file =
            read_file(info, unit, dwarf_attr_integrate(entry, DW_AT_decl_file, &room));
        source.definition.line = read_line(dwarf_attr_integrate(entry, DW_AT_decl_line, &room));
        source.call.file = read_file(info, unit, dwarf_attr(entry, DW_AT_call_file, &room));
        source.call.line = read_line(dwarf_attr(entry, DW_AT_call_line, &room));
        scope->note = g_array_append_val(info->sources, source)->len;
        info->weight += sizeof source;
    }
    return &g_array_index(info->sources, struct scope_source, scope->note - 1);
}

void debug_info_find(struct debug_info *info, uint64_t address, bool names_outermost,
                     GArray *frames, uint64_t *end)
{
    const uint32_t found = code_spans_find(info->unit_spans, address, end);
    if (found == NO_SCOPE || (info->shared_file && !binary_is_intact(info->shared_file)))
        return;
    struct compile_unit *unit =
        &g_array_index(info->units, struct compile_unit, NO_SCOPE - 1 - found);
    if (!unit->was_read)
        read_unit(info, unit);
    struct source_frame frame = find_line(info, unit, address, end);
    uint32_t number = unit->split && !split_unit_enter(unit->split)
                          ? NO_SCOPE
                          : code_spans_find(unit->scopes.spans, address, end);
    if (number == NO_SCOPE)
        g_array_append_val(frames, frame);
    while (number != NO_SCOPE) {
        struct code_scope *scope = &g_array_index(unit->scopes.items, struct code_scope, number);
        const struct scope_source *source = find_source(info, unit, scope);
        number = scope->caller;
        frame.function = number == NO_SCOPE && names_outermost
                             ? name_function(info, unit, &scope->entry)
                             : source->definition.function;
        if (frame.file && frame.file == source->definition.file)
            frame.first_line = source->definition.line;
        g_array_append_val(frames, frame);
        frame = source->call;
    }
}

size_t debug_info_weight(const struct debug_info *info)
{
    return info->weight + (info->shared_file ? binary_weight(info->shared_file) : 0);
}
