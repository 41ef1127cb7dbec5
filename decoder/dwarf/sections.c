/* Left to itself, libdw inflates every section when it opens a file, which takes 60 ms for libc,
 * and before elfutils 0.189 it knows no zstd. So libelf's copy of the section table is edited:
 * sections that are of no use lose their contents, and the others get theirs unpacked. */
#include "decoder/dwarf/sections.h"

#include <libdeflate.h>
#include <signal.h>
#include <stdatomic.h>
#include <zstd.h>

#include "decoder/base/huge_pages.h"
#include "decoder/base/workers.h"

enum {
    COMPRESSED_BY_ZSTD = 2,         /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */
    HIGHEST_RATIO = 1032,           /* that deflate can reach */
    LEAST_FOR_A_WORKER = 256 << 10, /* unpacked bytes */
};

struct packed_section {
    Elf_Scn *section;
    uint32_t method;
    const void *packed;
    size_t packed_size;
    void *plain;
    size_t size;
    bool is_whole;
};

/* The worker touches only the sections' bytes, and never libelf. */
struct unpacking {
    const struct binary *binary;
    GArray *sections; /* of struct packed_section, the largest first */
    atomic_uint next; /* that neither thread has taken */
    bool has_worker;
    pthread_t worker;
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

static void expand_rest(struct unpacking *unpacking)
{
    for (unsigned i; (i = atomic_fetch_add(&unpacking->next, 1)) < unpacking->sections->len;) {
        struct packed_section *own = &g_array_index(unpacking->sections, struct packed_section, i);
        own->plain = g_try_malloc(own->size);
        if (!own->plain)
            continue;
        ask_for_huge_pages(own->plain, own->size);
        own->is_whole = expand(own->method, own->packed, own->packed_size, own->plain, own->size);
    }
}

/* A file that is cut short raises SIGBUS, which its mapping guard must get. */
static void *work(void *unpacking)
{
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    expand_rest(unpacking);
    return NULL;
}

static void list_section(struct unpacking *unpacking, Elf_Scn *section)
{
    GElf_Chdr header;
    const Elf_Data *data = elf_getdata(section, NULL);
    const size_t header_size = gelf_fsize(unpacking->binary->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || !gelf_getchdr(section, &header) || header.ch_size / HIGHEST_RATIO > data->d_size)
        return;
    const struct packed_section packed = {section, header.ch_type,
                                          (const char *)data->d_buf + header_size,
                                          data->d_size - header_size, .size = header.ch_size};
    g_array_append_val(unpacking->sections, packed);
}

static int compare_sizes(const void *left_section, const void *right_section)
{
    const struct packed_section *left = left_section, *right = right_section;
    return (left->size < right->size) - (left->size > right->size);
}

struct unpacking *debug_sections_begin(const struct binary *binary)
{
    struct unpacking *unpacking = g_new0(struct unpacking, 1);
    unpacking->binary = binary;
    unpacking->sections = g_array_new(false, false, sizeof(struct packed_section));
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    for (const char *name; (name = binary_next_section(binary, &section, &header));)
        if (header.sh_flags & SHF_COMPRESSED && find_topic(name) && is_needed(find_topic(name)))
            list_section(unpacking, section);
    g_array_sort(unpacking->sections, compare_sizes);
    unpacking->has_worker =
        unpacking->sections->len &&
        g_array_index(unpacking->sections, struct packed_section, 0).size >= LEAST_FOR_A_WORKER &&
        workers_count_cores() > 1 && worker_start(&unpacking->worker, work, unpacking);
    return unpacking;
}

static void install(const struct binary *binary, const struct packed_section *own)
{
    GElf_Shdr header;
    /* The unwinder may have opened the binary meanwhile. */
    if (!own->is_whole || !gelf_getshdr(own->section, &header) ||
        !(header.sh_flags & SHF_COMPRESSED)) {
        g_free(own->plain);
        return;
    }
    Elf_Data *data = elf_getdata(own->section, NULL);
    data->d_buf = own->plain;
    data->d_size = own->size;
    data->d_type = ELF_T_BYTE;
    binary_keep_memory(binary, own->plain, own->size);
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(own->section, &header);
}

void debug_sections_end(struct unpacking *unpacking, bool is_wanted)
{
    if (!unpacking)
        return;
    if (is_wanted)
        expand_rest(unpacking);
    atomic_store(&unpacking->next, unpacking->sections->len);
    if (unpacking->has_worker)
        pthread_join(unpacking->worker, NULL);
    for (unsigned i = 0; i < unpacking->sections->len; i++)
        install(unpacking->binary, &g_array_index(unpacking->sections, struct packed_section, i));
    g_array_unref(unpacking->sections);
    g_free(unpacking);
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

static void hide_if_useless(Elf_Scn *section, GElf_Shdr header, const char *name)
{
    const char *topic = find_topic(name);
    /* libdw would open the linked file without checking that it is a regular one. */
    if (!topic && strcmp(name, ".gnu_debugaltlink") != 0)
        return;
    if (!topic || !is_needed(topic) || header.sh_flags & SHF_COMPRESSED ||
        (name[1] != 'z' && has_open_string(section, topic)))
        hide(section, header);
}

Dwarf *debug_sections_open(const struct binary *binary)
{
    debug_sections_end(debug_sections_begin(binary), true);
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    for (const char *name; (name = binary_next_section(binary, &section, &header));)
        hide_if_useless(section, header, name);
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
