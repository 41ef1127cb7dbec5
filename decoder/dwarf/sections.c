/* Left to itself, libdw inflates every section when it opens a file, which takes 60 ms for libc,
 * and before elfutils 0.189 it knows no zstd. So libelf's copy of the section table is edited:
 * sections that are of no use lose their contents, and the others get theirs unpacked. */
#include "decoder/dwarf/sections.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */
    HIGHEST_RATIO = 1032,   /* that deflate can reach */
};

/* "info" for ".debug_info" and ".zdebug_info", or NULL for a section that is not DWARF's. */
static const char *find_topic(const char *name)
{
    if (g_str_has_prefix(name, ".debug_"))
        return name + strlen(".debug_");
    return g_str_has_prefix(name, ".zdebug_") ? name + strlen(".zdebug_") : NULL;
}

/* The unwinder may open the same binary for its frames. */
static bool is_needed(const char *topic)
{
    static const char *const prefixes[] = {"abbrev", "addr",   "cu_index", "frame", "info",
                                           "line",   "ranges", "rnglists", "str"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(topic, prefixes[i]))
            return true;
    return false;
}

static bool expand(uint32_t method, const void *packed, size_t packed_size, void *plain,
                   size_t size)
{
    if (method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(plain, size, packed, packed_size) == size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool is_whole = method == ELFCOMPRESS_ZLIB && inflater &&
                          libdeflate_zlib_decompress(inflater, packed, packed_size, plain, size,
                                                     NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

static bool unpack(const struct binary *binary, Elf_Scn *section)
{
    GElf_Chdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    const size_t header_size = gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || !gelf_getchdr(section, &header) || header.ch_size / HIGHEST_RATIO > data->d_size)
        return false;
    void *plain = g_try_malloc(header.ch_size);
    if (!plain || !expand(header.ch_type, (const char *)data->d_buf + header_size,
                          data->d_size - header_size, plain, header.ch_size)) {
        g_free(plain);
        return false;
    }
    data->d_buf = plain;
    data->d_size = header.ch_size;
    data->d_type = ELF_T_BYTE;
    binary_keep_memory(binary, plain, header.ch_size);
    return true;
}

/* libdw takes a string section on trust, and would read past one that does not end with a NUL. */
static bool has_open_string(Elf_Scn *section, const char *topic)
{
    static const char *const topics[] = {"str", "str.dwo", "line_str", NULL};
    const Elf_Data *data = g_strv_contains(topics, topic) ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1];
}

/* libdw looks at the names even of sections without contents. */
static void hide(Elf_Scn *section, GElf_Shdr header)
{
    header.sh_type = SHT_NOBITS;
    header.sh_name = 0;
    gelf_update_shdr(section, &header);
}

static void prepare(const struct binary *binary, Elf_Scn *section, GElf_Shdr header,
                    const char *name)
{
    const char *topic = find_topic(name);
    /* libdw would open the linked file without checking that it is a regular one. */
    if (!topic && strcmp(name, ".gnu_debugaltlink") != 0)
        return;
    if (!topic || !is_needed(topic) ||
        (header.sh_flags & SHF_COMPRESSED && !unpack(binary, section)) ||
        (name[1] != 'z' && has_open_string(section, topic))) {
        hide(section, header);
        return;
    }
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

Dwarf *debug_sections_open(const struct binary *binary)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    for (const char *name; (name = binary_next_section(binary, &section, &header));)
        prepare(binary, section, header, name);
    return dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
}

static Elf_Scn *find_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    for (const char *found; (found = binary_next_section(binary, &section, header));)
        if (g_strcmp0(find_topic(found), find_topic(name)) == 0)
            break;
    return section;
}

Elf_Data *debug_section(const struct binary *binary, const char *name)
{
    GElf_Shdr header;
    return elf_getdata(find_section(binary, name, &header), NULL);
}

Elf_Data *debug_section_take(const struct binary *binary, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(binary, name, &header);
    Elf_Data *data = elf_getdata(section, NULL);
    if (section)
        hide(section, header);
    return data;
}
