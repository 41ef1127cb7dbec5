/* Reads the parts of an ELF file through libelf, trusting none of its sizes. */
#include "decoder/elf/binary.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/elf/mapping_guard.h"
#include "decoder/elf/regular_file.h"

enum {
    HEAD_SIZE = 1024 /* the file's header, its segments and, usually, its build id */
};

struct file_version file_version_of(const struct stat *status)
{
    return (struct file_version){status->st_dev, status->st_ino, status->st_size,
                                 (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                                           (uint64_t)status->st_mtim.tv_nsec)};
}

/* `cause` may be NULL, for the text of the errno value `number`. */
static struct binary *fail(const char *path, int number, const char *cause, GError **error)
{
    error_set(error, number, "cannot read %s: %s", path, cause ? cause : strerror(number));
    return NULL;
}

static void *choose_version(void *unused)
{
    elf_version(EV_CURRENT);
    return unused;
}

/* libelf maps the file and reads its headers in one call, before there is a range to guard. */
static Elf *begin_reading(int descriptor)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, choose_version, NULL);
    mapping_guard_begin_unknown();
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    mapping_guard_end_unknown();
    /* This keeps libelf from copying a file that it could not map. */
    elf_cntl(elf, ELF_C_FDDONE);
    return elf;
}

static void copy_head(struct binary *binary)
{
    size_t size = 0;
    const uint8_t *contents = (const uint8_t *)elf_rawfile(binary->elf, &size);
    size = contents ? size : 0;
    binary->guard = mapping_guard_add(contents, size);
    binary->head = g_bytes_new(contents, MIN(size, HEAD_SIZE));
    const struct bytes note = binary_section(binary, ".note.gnu.build-id");
    binary->has_build_id_in_head = note.data && note.data + note.size - contents <= HEAD_SIZE;
}

struct binary *binary_open_descriptor(int descriptor, const char *path, GError **error)
{
    int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0)
        return fail(path, errno, NULL, error);
    struct stat status = {0};
    fstat(duplicate, &status);
    struct binary *binary = g_new0(struct binary, 1);
    binary->path = g_strdup(path);
    binary->descriptor = duplicate;
    binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    binary->version = file_version_of(&status);
    binary->extras = g_new0(struct binary_extras, 1);
    binary->extras->memory = g_ptr_array_new_with_free_func(g_free);
    binary->elf = begin_reading(duplicate);
    if (binary->elf)
        copy_head(binary);
    size_t count;
    if (!gelf_getehdr(binary->elf, &binary->header) || elf_getphdrnum(binary->elf, &count) != 0 ||
        !g_bytes_get_size(binary->head)) {
        binary_close(binary);
        return fail(path, EINVAL, "it is not an ELF file", error);
    }
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(binary->elf, (int)i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(binary->segments, segment);
    return binary;
}

struct binary *binary_open(const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int descriptor = regular_file_open(path, &cause);
    if (descriptor < 0)
        return fail(path, cause->code, cause->message, error);
    struct binary *binary = binary_open_descriptor(descriptor, path, error);
    close(descriptor);
    return binary;
}

struct binary *binary_open_bytes(const void *data, size_t size, const char *path)
{
    const int descriptor = memfd_create("binary", MFD_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    struct binary *binary = write(descriptor, data, size) == (ssize_t)size
                                ? binary_open_descriptor(descriptor, path, NULL)
                                : NULL;
    close(descriptor);
    if (binary)
        binary_drop_descriptor(binary);
    return binary;
}

void binary_rename(struct binary *binary, const char *path)
{
    g_free(binary->path);
    binary->path = g_strdup(path);
}

void binary_drop_descriptor(struct binary *binary)
{
    if (binary->descriptor < 0)
        return;
    close(binary->descriptor);
    binary->descriptor = -1;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    binary_close(binary->extras->debug_file);
    mapping_guard_remove(binary->guard);
    elf_end(binary->elf);
    g_ptr_array_unref(binary->extras->memory);
    g_free(binary->extras);
    g_bytes_unref(binary->head);
    binary_drop_descriptor(binary);
    g_array_unref(binary->segments);
    g_free(binary->path);
    g_free(binary);
}

bool binary_has_same_head(const struct binary *binary)
{
    size_t size;
    const void *head = g_bytes_get_data(binary->head, &size);
    return memcmp(elf_rawfile(binary->elf, NULL), head, size) == 0 &&
           !mapping_guard_has_faulted(binary->guard);
}

/* A file that has left its path is only overwritten through another of its names, which is rare. */
static bool was_written_to(const struct binary *binary)
{
    struct stat status;
    if ((binary->descriptor >= 0 ? fstat(binary->descriptor, &status)
                                 : stat(binary->path, &status)) != 0)
        return false;
    const struct file_version now = file_version_of(&status), *then = &binary->version;
    return now.device == then->device && now.inode == then->inode &&
           (now.size != then->size || now.written != then->written);
}

bool binary_is_intact(const struct binary *binary)
{
    const struct binary *debug_file = binary->extras->debug_file;
    return binary_has_same_head(binary) &&
           (binary->has_build_id_in_head || !was_written_to(binary)) &&
           (!debug_file || binary_is_intact(debug_file));
}

void binary_keep_memory(const struct binary *binary, void *memory, size_t size)
{
    g_ptr_array_add(binary->extras->memory, memory);
    binary->extras->weight += size;
}

void binary_release_pages(const struct binary *binary)
{
    size_t size;
    char *contents = elf_rawfile(binary->elf, &size);
    madvise(contents, size, MADV_DONTNEED);
    if (binary->extras->debug_file)
        binary_release_pages(binary->extras->debug_file);
}

size_t binary_weight(const struct binary *binary)
{
    const struct binary *debug_file = binary->extras->debug_file;
    return binary->extras->weight + (debug_file ? binary_weight(debug_file) : 0);
}

bool binary_address_to_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static const uint8_t *read_at(const struct binary *binary, uint64_t offset, uint64_t size)
{
    size_t file_size;
    const uint8_t *file = (const uint8_t *)elf_rawfile(binary->elf, &file_size);
    return file && offset <= file_size && size <= file_size - offset ? file + offset : NULL;
}

const uint8_t *binary_read(const struct binary *binary, uint64_t address, uint64_t size)
{
    uint64_t offset;
    return binary_address_to_offset(binary, address, &offset) ? read_at(binary, offset, size)
                                                              : NULL;
}

const char *binary_next_section(const struct binary *binary, Elf_Scn **section, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return NULL;
    while ((*section = elf_nextscn(binary->elf, *section))) {
        const char *name = gelf_getshdr(*section, header) && header->sh_type != SHT_NOBITS
                               ? elf_strptr(binary->elf, names, header->sh_name)
                               : NULL;
        if (name)
            return name;
    }
    return NULL;
}

struct bytes binary_section(const struct binary *binary, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    for (const char *found; (found = binary_next_section(binary, &section, &header));) {
        if (strcmp(found, name) != 0)
            continue;
        const uint8_t *data = read_at(binary, header.sh_offset, header.sh_size);
        return (struct bytes){data, data ? header.sh_size : 0, header.sh_addr};
    }
    return (struct bytes){0};
}

/* The contents of the next section of a type after *section, which starts as NULL. */
static Elf_Data *next_of_type(const struct binary *binary, uint32_t type, Elf_Scn **section,
                              GElf_Shdr *header)
{
    while ((*section = elf_nextscn(binary->elf, *section))) {
        if (!gelf_getshdr(*section, header) || header->sh_type != type)
            continue;
        Elf_Data *data = elf_getdata(*section, NULL);
        if (data && data->d_buf)
            return data;
    }
    return NULL;
}

void binary_visit_notes(const struct binary *binary, const char *owner, uint32_t type,
                        note_visitor *visitor, void *context)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (Elf_Data *data; (data = next_of_type(binary, SHT_NOTE, &section, &header));) {
        const uint8_t *base = data->d_buf;
        GElf_Nhdr note;
        size_t name, contents;
        for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &contents));)
            if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
                memcmp(base + name, owner, note.n_namesz) == 0)
                visitor(context, base + contents, note.n_descsz);
    }
}

static void append_hexadecimal(void *text, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", data[i]);
}

char *binary_build_id(const struct binary *binary)
{
    GString *text = g_string_new(NULL);
    binary_visit_notes(binary, "GNU", NT_GNU_BUILD_ID, append_hexadecimal, text);
    return g_string_free(text, text->len == 0);
}

char **binary_list_needed(const struct binary *binary)
{
    GPtrArray *names = g_ptr_array_new();
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    Elf_Data *data = next_of_type(binary, SHT_DYNAMIC, &section, &header);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED
                               ? elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val)
                               : NULL;
        if (name)
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

bool binary_visit_symbols(const struct binary *binary, uint32_t table, symbol_visitor *visitor,
                          void *context)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    Elf_Data *data = next_of_type(binary, table, &section, &header);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
        if (name)
            visitor(context, name, &symbol);
    }
    return data;
}

void binary_visit_relocations(const struct binary *binary, relocation_visitor *visitor,
                              void *context)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header, table_header;
    for (Elf_Data *data; (data = next_of_type(binary, SHT_RELA, &section, &header));) {
        Elf_Scn *table = elf_getscn(binary->elf, header.sh_link);
        Elf_Data *symbols = gelf_getshdr(table, &table_header) ? elf_getdata(table, NULL) : NULL;
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            const int index = (int)GELF_R_SYM(relocation.r_info);
            GElf_Sym symbol;
            visitor(context, &relocation,
                    index && symbols && gelf_getsym(symbols, index, &symbol)
                        ? elf_strptr(binary->elf, table_header.sh_link, symbol.st_name)
                        : NULL);
        }
    }
}

struct symbol_search {
    const char *name;
    uint64_t address;
};

static void compare_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
    struct symbol_search *search = context;
    if (symbol->st_shndx != SHN_UNDEF && strcmp(name, search->name) == 0)
        search->address = symbol->st_value;
}

uint64_t binary_find_symbol(const struct binary *binary, const char *name)
{
    struct symbol_search search = {name, 0};
    binary_visit_symbols(binary, SHT_DYNSYM, compare_symbol, &search);
    if (!search.address)
        binary_visit_symbols(binary, SHT_SYMTAB, compare_symbol, &search);
    return search.address;
}
