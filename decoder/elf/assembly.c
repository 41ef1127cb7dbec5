/* A symbol without a size reaches to the next one, within its section. That holds only in a full
 * symbol table, since the dynamic one leaves out what lies between. An unwind entry that starts or
 * ends on the way shows other code, whose symbol was stripped. */
#include "decoder/elf/assembly.h"

struct mark {
    struct code_range code;
    const char *symbol; /* NULL for data, which only ends the code before it */
    bool has_size;      /* if not, `code` reaches to the end of the section */
    bool is_local;
};

struct assembly {
    GArray *marks;
    GStringChunk *symbols;
    struct unwind_table unwind_table;
};

struct mark_collector {
    struct assembly *assembly;
    const struct binary *file;
};

/* Names with a $ or a dot in front are notes of the tools, such as Arm's $x. */
static void gather(void *context, const char *name, const GElf_Sym *entry)
{
    const struct mark_collector *collector = context;
    GElf_Shdr section;
    if (strchr("$.", *name) ||
        !gelf_getshdr(elf_getscn(collector->file->elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || entry->st_value - section.sh_addr >= section.sh_size)
        return;
    const uint64_t rest = section.sh_addr + section.sh_size - entry->st_value;
    const bool is_data = GELF_ST_TYPE(entry->st_info) == STT_OBJECT;
    const struct mark mark = {
        .code = {.address = entry->st_value, .size = entry->st_size ? entry->st_size : rest},
        .symbol = is_data ? NULL : g_string_chunk_insert(collector->assembly->symbols, name),
        .has_size = entry->st_size,
        .is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
    };
    g_array_append_val(collector->assembly->marks, mark);
}

/* At one address, the symbol that says most comes first. */
static int compare_marks(const void *left_pointer, const void *right_pointer)
{
    const struct mark *left = left_pointer, *right = right_pointer;
    if (left->code.address != right->code.address)
        return left->code.address < right->code.address ? -1 : 1;
    if (left->has_size != right->has_size)
        return right->has_size - left->has_size;
    return left->is_local - right->is_local;
}

static void keep_outermost(GArray *list)
{
    g_array_sort(list, compare_marks);
    struct mark *marks = (void *)list->data;
    guint kept = 0;
    for (guint i = 0; i < list->len; i++) {
        const struct mark *last = kept ? &marks[kept - 1] : NULL;
        if (!last ||
            marks[i].code.address - last->code.address >= (last->has_size ? last->code.size : 1))
            marks[kept++] = marks[i];
    }
    g_array_set_size(list, kept);
}

struct assembly *assembly_read(const struct binary *binary)
{
    struct assembly *assembly = g_new(struct assembly, 1);
    *assembly = (struct assembly){g_array_new(FALSE, FALSE, sizeof(struct mark)),
                                  g_string_chunk_new(1 << 16), unwind_table_find(binary)};
    if (!binary_visit_symbols(binary, SHT_SYMTAB, gather,
                              &(struct mark_collector){assembly, binary})) {
        const struct binary *debug_file = binary_debug_file(binary);
        if (debug_file)
            binary_visit_symbols(debug_file, SHT_SYMTAB, gather,
                                 &(struct mark_collector){assembly, debug_file});
    }
    keep_outermost(assembly->marks);
    return assembly;
}

void assembly_free(struct assembly *assembly)
{
    if (!assembly)
        return;
    g_array_unref(assembly->marks);
    g_string_chunk_free(assembly->symbols);
    g_free(assembly);
}

const char *assembly_find(const struct assembly *assembly, uint64_t address, uint64_t *end)
{
    code_ranges_limit(assembly->marks->data, assembly->marks->len, sizeof(struct mark), address,
                      end);
    const struct mark *mark =
        code_ranges_find(assembly->marks->data, assembly->marks->len, sizeof *mark, address);
    if (!mark)
        return NULL;
    const struct unwind_table *table = &assembly->unwind_table;
    return mark->has_size || unwind_table_look_up(table, address).address ==
                                 unwind_table_look_up(table, mark->code.address).address
               ? mark->symbol
               : NULL;
}
