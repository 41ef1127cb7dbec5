/* libdw reads packages only from elfutils 0.191 on, and opens whatever path a skeleton names. So a
 * split unit is opened here as a file of its own, with a package's sections narrowed to the unit's
 * shares. libdw then knows no skeleton, so addresses and range lists are decoded here too. The
 * formats are those of DWARF 5, sections 7.3.5 and 7.25, and their GNU forerunners for DWARF 4. */
#include "decoder/dwarf/split.h"

#include <dwarf.h>

#include "decoder/base/byte_cursor.h"

enum share {
    ENTRIES,
    ABBREVIATIONS,
    STRING_OFFSETS,
    RANGE_LISTS,
    SHARE_COUNT
};

static const struct {
    const char *section;
    uint32_t column; /* in a package's index */
} shares[SHARE_COUNT] = {{".debug_info.dwo", 1},
                         {".debug_abbrev.dwo", 3},
                         {".debug_str_offsets.dwo", 6},
                         {".debug_rnglists.dwo", 8}};

struct split_unit {
    struct binary *file;
    bool is_in_package;
    Elf_Data *sections[SHARE_COUNT]; /* each may be NULL */
    struct bytes shares[SHARE_COUNT];
    Dwarf *dwarf;
    Dwarf_Die root;
    Dwarf_Half version;
    uint8_t address_size;
    uint8_t offset_size;
    /* From the skeleton. */
    uint64_t base_address;
    struct cursor addresses;
    struct cursor old_ranges; /* DWARF 4's */
};

static struct bytes bytes_of(const Elf_Data *data)
{
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size, 0} : (struct bytes){0};
}

static uint64_t read_unit_id(Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    uint64_t id = 0;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_GNU_dwo_id, &attribute), &id) != 0)
        dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static Dwarf_Attribute *find_either(Dwarf_Die *entry, unsigned standard, unsigned forerunner,
                                    Dwarf_Attribute *room)
{
    return dwarf_attr(entry, standard, room) ? room : dwarf_attr(entry, forerunner, room);
}

/* Finds the unit with an id among the sections as they are now. */
static bool find_root(struct split_unit *unit, uint64_t id)
{
    unit->dwarf = debug_sections_open(unit->file);
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(unit->dwarf, next, &next, &unit->version, NULL, &unit->root, NULL) == 0;)
        if (unit->root.addr && dwarf_tag(&unit->root) == DW_TAG_compile_unit &&
            read_unit_id(&unit->root) == id)
            return dwarf_cu_info(next, NULL, NULL, NULL, NULL, NULL, &unit->address_size,
                                 &unit->offset_size) == 0;
    dwarf_end(g_steal_pointer(&unit->dwarf));
    return false;
}

static bool open_object(struct split_unit *unit, const char *path, uint64_t id)
{
    unit->file = binary_open(path, NULL);
    if (!unit->file || !find_root(unit, id)) {
        binary_close(g_steal_pointer(&unit->file));
        return false;
    }
    binary_drop_descriptor(unit->file);
    for (size_t i = 0; i < SHARE_COUNT; i++)
        unit->shares[i] = bytes_of(debug_section(unit->file, shares[i].section));
    return true;
}

/* Seeks the .dwo file where the compiler wrote it, and then where it would be if it had moved with
 * the program. */
static bool seek_object(struct split_unit *unit, const struct split_files *files,
                        Dwarf_Die *skeleton, const char *name, uint64_t id)
{
    Dwarf_Attribute attribute;
    const char *compiled_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autofree char *folder = g_path_get_dirname(files->program->path);
    g_autofree char *last = g_path_get_basename(name);
    g_autofree char *written =
        g_build_filename(compiled_in && name[0] != '/' ? compiled_in : "", name, NULL);
    g_autofree char *below = g_build_filename(folder, name, NULL);
    g_autofree char *beside = g_build_filename(folder, last, NULL);
    return open_object(unit, written, id) || open_object(unit, below, id) ||
           open_object(unit, beside, id);
}

static void seek_package(struct split_files *files)
{
    files->has_sought_package = true;
    g_autofree char *path = g_strconcat(files->program->path, ".dwp", NULL);
    files->package = binary_open(path, NULL);
    if (!files->package)
        return;
    binary_drop_descriptor(files->package);
    dwarf_end(debug_sections_open(files->package));
    /* With the index in sight, libdw would not take the package for a .dwo file. */
    files->index = bytes_of(debug_section_take(files->package, ".debug_cu_index"));
    for (size_t i = 0; i < SHARE_COUNT; i++)
        files->whole_sections[i] = bytes_of(debug_section(files->package, shares[i].section));
}

static uint64_t number_of(struct cursor table, uint64_t index, size_t size)
{
    cursor_take(&table, index * size);
    return cursor_take_number(&table, size);
}

/* The index is: version | columns | rows | slots | each slot's id | each slot's row, from 1 |
 * each column's section | each row's offsets | each row's sizes. */
static bool find_shares(struct split_unit *unit, const struct split_files *files, uint64_t id)
{
    struct cursor index = binary_cursor(files->package, files->index);
    cursor_take_u32(&index);
    const uint64_t columns = cursor_take_u32(&index), rows = cursor_take_u32(&index);
    const uint64_t slots = cursor_take_u32(&index), step = (id >> 32 & (slots - 1)) | 1;
    const struct cursor ids = cursor_take_part(&index, slots * 8);
    const struct cursor rows_of_slots = cursor_take_part(&index, slots * 4);
    const struct cursor sections = cursor_take_part(&index, columns * 4);
    uint64_t row = 0;
    for (uint64_t tries = 0; tries < slots && !index.has_overrun; tries++) {
        const uint64_t slot = (id + tries * step) & (slots - 1);
        row = number_of(rows_of_slots, slot, 4);
        if (!row || number_of(ids, slot, 8) == id)
            break;
    }
    for (uint64_t column = 0; row && column < columns; column++) {
        const uint64_t offset = number_of(index, (row - 1) * columns + column, 4);
        const uint64_t size = number_of(index, (rows + row - 1) * columns + column, 4);
        for (size_t i = 0; i < SHARE_COUNT; i++)
            if (number_of(sections, column, 4) == shares[i].column && size &&
                offset + size <= files->whole_sections[i].size)
                unit->shares[i] = (struct bytes){files->whole_sections[i].data + offset, size, 0};
    }
    return unit->shares[ENTRIES].data;
}

static bool open_in_package(struct split_unit *unit, struct split_files *files, uint64_t id)
{
    if (!files->has_sought_package)
        seek_package(files);
    if (files->package && binary_is_intact(files->package) && find_shares(unit, files, id)) {
        unit->file = files->package;
        unit->is_in_package = true;
        for (size_t i = 0; i < SHARE_COUNT; i++)
            unit->sections[i] = debug_section(unit->file, shares[i].section);
        if (split_unit_enter(unit) && find_root(unit, id))
            return true;
    }
    *unit = (struct split_unit){0};
    return false;
}

static struct cursor open_table(const struct split_files *files, const char *section,
                                Dwarf_Attribute *base)
{
    struct cursor table =
        binary_cursor(files->skeletons, bytes_of(debug_section(files->skeletons, section)));
    Dwarf_Word offset;
    if (dwarf_formudata(base, &offset) == 0)
        cursor_take(&table, offset);
    return table;
}

struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(find_either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return NULL;
    const uint64_t id = read_unit_id(skeleton);
    g_autofree struct split_unit *unit = g_new0(struct split_unit, 1);
    if (!open_in_package(unit, files, id) && !seek_object(unit, files, skeleton, name, id))
        return NULL;
    if (dwarf_lowpc(skeleton, &unit->base_address) != 0)
        unit->base_address = 0;
    unit->addresses =
        open_table(files, ".debug_addr",
                   find_either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute));
    unit->old_ranges =
        open_table(files, ".debug_ranges", dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute));
    return g_steal_pointer(&unit);
}

void split_unit_close(struct split_unit *unit)
{
    if (!unit)
        return;
    dwarf_end(unit->dwarf);
    if (!unit->is_in_package)
        binary_close(unit->file);
    g_free(unit);
}

void split_files_finish(struct split_files *files)
{
    binary_close(files->package);
}

Dwarf_Die *split_unit_enter(struct split_unit *unit)
{
    for (size_t i = 0; i < SHARE_COUNT; i++) {
        if (!unit->sections[i])
            continue;
        unit->sections[i]->d_buf = (void *)(uintptr_t)unit->shares[i].data;
        unit->sections[i]->d_size = unit->shares[i].size;
    }
    return binary_is_intact(unit->file) ? &unit->root : NULL;
}

/* An index or an offset, as it is stored. */
static uint64_t read_raw(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
    struct cursor value = binary_cursor(unit->file, unit->shares[ENTRIES]);
    cursor_take(&value, (uintptr_t)attribute->valp - (uintptr_t)value.next);
    if (attribute->form >= DW_FORM_addrx1 && attribute->form <= DW_FORM_addrx4)
        return cursor_take_number(&value, attribute->form - DW_FORM_addrx1 + 1);
    return attribute->form == DW_FORM_sec_offset ? cursor_take_number(&value, unit->offset_size)
                                                 : cursor_take_varint(&value);
}

static uint64_t address_of(const struct split_unit *unit, uint64_t index)
{
    return number_of(unit->addresses, index, unit->address_size);
}

static void add_range(GArray *ranges, uint64_t start, uint64_t end)
{
    g_array_append_vals(ranges, &(struct address_range){start, end}, 1);
}

static void read_old_list(const struct split_unit *unit, uint64_t offset, GArray *ranges)
{
    struct cursor list = unit->old_ranges;
    cursor_take(&list, offset);
    for (uint64_t base = unit->base_address;;) {
        const uint64_t start = cursor_take_number(&list, unit->address_size);
        const uint64_t end = cursor_take_number(&list, unit->address_size);
        if (!start && !end)
            return;
        if (extend_sign(start, unit->address_size) == UINT64_MAX)
            base = end;
        else
            add_range(ranges, base + start, base + end);
    }
}

/* A split unit has no relocations, so its lists hold no plain addresses. */
static void read_list(const struct split_unit *unit, const Dwarf_Attribute *attribute,
                      GArray *ranges)
{
    struct cursor list = binary_cursor(unit->file, unit->shares[RANGE_LISTS]);
    uint64_t offset = read_raw(unit, attribute), base = unit->base_address;
    if (attribute->form == DW_FORM_rnglistx) {
        cursor_take(&list, unit->offset_size == 8 ? 20 : 12); /* the header */
        offset = number_of(list, offset, unit->offset_size);
    }
    cursor_take(&list, offset);
    for (uint8_t kind; (kind = cursor_take_u8(&list)) && kind <= DW_RLE_offset_pair;) {
        const uint64_t first = cursor_take_varint(&list);
        if (kind == DW_RLE_base_addressx) {
            base = address_of(unit, first);
            continue;
        }
        const uint64_t second = cursor_take_varint(&list);
        if (kind == DW_RLE_offset_pair)
            add_range(ranges, base + first, base + second);
        else if (kind == DW_RLE_startx_length)
            add_range(ranges, address_of(unit, first), address_of(unit, first) + second);
        else
            add_range(ranges, address_of(unit, first), address_of(unit, second));
    }
}

void split_unit_read_ranges(const struct split_unit *unit, Dwarf_Die *entry, GArray *ranges)
{
    Dwarf_Attribute attribute, length;
    Dwarf_Word size;
    if (dwarf_attr(entry, DW_AT_ranges, &attribute)) {
        if (unit->version < 5)
            read_old_list(unit, read_raw(unit, &attribute), ranges);
        else
            read_list(unit, &attribute, ranges);
    } else if (dwarf_attr(entry, DW_AT_low_pc, &attribute) &&
               dwarf_formudata(dwarf_attr(entry, DW_AT_high_pc, &length), &size) == 0) {
        const uint64_t start = address_of(unit, read_raw(unit, &attribute));
        add_range(ranges, start, start + size);
    }
}
