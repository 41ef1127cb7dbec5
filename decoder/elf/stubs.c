/* A stub jumps through a slot, and the slot's relocation says where to. Linkers differ in how they
 * order and pad stubs, so the slot is read from each stub's instructions. */
#include "decoder/elf/stubs.h"

/* Returns the size of the stub that starts some code, or 0 if none does. */
typedef size_t stub_decoder(struct bytes code, uint64_t *slot);

static uint32_t read_word(const uint8_t *data)
{
    uint32_t word;
    memcpy(&word, data, sizeof word);
    return GUINT32_FROM_LE(word);
}

/* [endbr64 | mov $index, %r11d] [bnd] jmp *slot(%rip), and then padding or the lazy path. */
static size_t decode_x86_64(struct bytes code, uint64_t *slot)
{
    if (code.size < 8)
        return 0;
    size_t at = memcmp(code.data, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += memcmp(code.data + at, "\x41\xbb", 2) == 0 ? 6 : 0;
    at += at < code.size && code.data[at] == 0xf2;
    if (at + 7 > code.size || memcmp(code.data + at, "\xff\x25", 2) != 0)
        return 0;
    *slot = code.address + at + 6 + (uint64_t)(int32_t)read_word(code.data + at + 2);
    const bool pushes = code.data[at + 6] == 0x68;
    return at > 1 || pushes ? 16 : 8;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716] br x17 */
static size_t decode_aarch64(struct bytes code, uint64_t *slot)
{
    const size_t at = code.size >= 4 && read_word(code.data) == 0xd503245f ? 4 : 0;
    if (at + 16 > code.size)
        return 0;
    const uint32_t page = read_word(code.data + at), load = read_word(code.data + at + 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    const uint64_t sign = 1 << 20, pages = (page >> 3 & 0x1ffffc) | (page >> 29 & 3);
    *slot = ((((code.address + at) >> 12) + (pages ^ sign) - sign) << 12) +
            (uint64_t)(load >> 10 & 0xfff) * 8;
    return at + (read_word(code.data + at + 12) == 0xd61f0220 ? 16 : 20);
}

uint64_t stubs_find_aarch64_slot(const struct binary *binary, uint64_t address)
{
    uint64_t slot;
    struct bytes code = {binary_read(binary, address, 20), 20, address};
    if (!code.data) /* the last stub of its segment */
        code = (struct bytes){binary_read(binary, address, 16), 16, address};
    return code.data && decode_aarch64(code, &slot) ? slot : 0;
}

struct stub_search {
    const struct functions *functions;
    GHashTable *stubs_by_slot; /* to indexes */
    GArray *stubs;
};

static void find_stubs(struct stub_search *search, struct bytes code, stub_decoder *decode,
                       size_t step)
{
    while (code.size) {
        uint64_t slot;
        const struct stub stub = {.code = {.address = code.address, .size = decode(code, &slot)}};
        if (stub.code.size) {
            g_hash_table_insert(search->stubs_by_slot, g_memdup2(&slot, sizeof slot),
                                GUINT_TO_POINTER(search->stubs->len));
            g_array_append_val(search->stubs, stub);
        }
        const size_t used = MIN(code.size, MAX(step, (size_t)stub.code.size));
        code = (struct bytes){code.data + used, code.size - used, code.address + used};
    }
}

static void name_stub(void *context, const GElf_Rela *relocation, const char *symbol)
{
    struct stub_search *search = context;
    void *index;
    if (!g_hash_table_lookup_extended(search->stubs_by_slot, &relocation->r_offset, NULL, &index))
        return;
    /* Without a symbol, the addend is the resolver of one of the binary's own functions. */
    const struct function *resolver =
        symbol ? NULL : functions_find(search->functions, (uint64_t)relocation->r_addend);
    g_array_index(search->stubs, struct stub, GPOINTER_TO_UINT(index)).symbol =
        resolver ? resolver->picked : symbol;
}

GArray *stubs_read(const struct binary *binary, const struct functions *functions)
{
    static const char *const sections[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    g_autoptr(GHashTable) slots = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct stub_search search = {functions, slots, g_array_new(FALSE, FALSE, sizeof(struct stub))};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (binary->header.e_machine == EM_X86_64)
            find_stubs(&search, binary_section(binary, sections[i]), decode_x86_64, 8);
        else if (binary->header.e_machine == EM_AARCH64)
            find_stubs(&search, binary_section(binary, sections[i]), decode_aarch64, 4);
    }
    if (search.stubs->len)
        binary_visit_relocations(binary, name_stub, &search);
    struct stub *stubs = (void *)search.stubs->data;
    guint kept = 0;
    for (guint i = 0; i < search.stubs->len; i++)
        if (stubs[i].symbol)
            stubs[kept++] = stubs[i];
    code_ranges_sort(g_array_set_size(search.stubs, kept));
    return search.stubs;
}
