/* Compares resolver_locate_line() with resolver_locate(), byte by byte, in this very process. */
#include <link.h>

#include "decoder/symbols/resolver.h"
#include "tests/unit/unit.h"

enum {
    MOST_BYTES = 200000,
    JIT = 0x50000000,
};

static const struct module_row {
    const char *name;
    const char *glob; /* of the name that the loader has for the module */
} module_rows[] = {
    {"a line's end is right in a program with DWARF", ""},
    {"a line's end is right in the loader", "*/ld-*"},
    {"a line's end is right in a stripped library", "*/libcmocka*"},
};

struct code_search {
    const char *glob;
    struct mapping mapping;
};

static int find_code(struct dl_phdr_info *module, size_t size G_GNUC_UNUSED, void *context)
{
    struct code_search *search = context;
    for (int i = 0;
         g_pattern_match_simple(search->glob, module->dlpi_name) && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        search->mapping = (struct mapping){
            module->dlpi_addr + segment->p_vaddr, segment->p_filesz, segment->p_offset,
            .path = *module->dlpi_name ? module->dlpi_name : "/proc/self/exe"};
        return true;
    }
    return false;
}

static char *spell(const struct location *location)
{
    GString *text = g_string_new(location->module);
    for (uint32_t i = 0; i < location->frame_count; i++) {
        const struct source_frame *frame = &location->frames[i];
        g_string_append_printf(text, ";%s %s:%u %u", frame->function,
                               frame->file ? frame->file : "", frame->line, frame->first_line);
    }
    return g_string_free(text, false);
}

static void check_module(void **state)
{
    struct code_search search = {.glob = ((const struct module_row *)*state)->glob};
    if (!dl_iterate_phdr(find_code, &search))
        skip();
    struct resolver *resolver = resolver_create_live();
    struct space *space = resolver_space(resolver, 1);
    resolver_map(resolver, space, &search.mapping);
    GHashTable *by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const uint64_t size = MIN(search.mapping.size, MOST_BYTES);
    uint64_t look_ups = 0;
    for (uint64_t address = search.mapping.start, end; address < search.mapping.start + size;) {
        const struct location *line = resolver_locate_line(resolver, space, address, &end);
        assert_in_range(end, address + 1, search.mapping.start + search.mapping.size);
        assert_int_equal(line->address, 0);
        look_ups++;
        char *text = spell(line);
        for (; address < end; address++) {
            g_autofree char *expected = spell(resolver_locate(resolver, space, 0, address, false));
            assert_string_equal(text, expected);
        }
        const struct location *earlier = g_hash_table_lookup(by_text, text);
        assert_true(!earlier || earlier == line);
        g_hash_table_insert(by_text, text, (void *)(uintptr_t)line);
    }
    assert_in_range(g_hash_table_size(by_text), 20, look_ups);
    assert_in_range(look_ups, 1, size / 3);
    g_hash_table_unref(by_text);
    resolver_destroy(resolver);
}

static void a_prefetch_changes_no_answer_and_need_not_be_used(void **state G_GNUC_UNUSED)
{
    struct code_search search = {.glob = "*/libc.so*"};
    if (!dl_iterate_phdr(find_code, &search))
        skip();
    const uint64_t address = search.mapping.start + search.mapping.size / 2;
    char *answers[2];
    for (size_t i = 0; i <= G_N_ELEMENTS(answers); i++) {
        struct resolver *resolver = resolver_create_live();
        struct space *space = resolver_space(resolver, 1);
        resolver_map(resolver, space, &search.mapping);
        if (i > 0)
            resolver_prefetch(resolver, space, address);
        if (i < G_N_ELEMENTS(answers))
            answers[i] = spell(resolver_locate_line(resolver, space, address, &(uint64_t){0}));
        resolver_destroy(resolver);
    }
    assert_string_equal(answers[1], answers[0]);
    g_free(answers[0]);
    g_free(answers[1]);
}

static void code_of_no_file_has_one_location(void **state G_GNUC_UNUSED)
{
    struct resolver *resolver = resolver_create_live();
    struct space *space = resolver_space(resolver, 1);
    resolver_map(resolver, space, &(struct mapping){JIT, 4096, .path = "//anon"});
    uint64_t end;
    const struct location *first = resolver_locate_line(resolver, space, JIT, &end);
    assert_string_equal(first->frames->function, "[jit]");
    assert_in_range(end, JIT + 1, JIT + 4096);
    assert_ptr_equal(resolver_locate_line(resolver, space, JIT + 100, &end), first);
    assert_string_equal(resolver_locate_line(resolver, space, JIT - 1, &end)->frames->function,
                        UNKNOWN_FRAME);
    assert_int_equal(end, JIT);
    resolver_destroy(resolver);
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(module_rows) + 2] = {
        [G_N_ELEMENTS(module_rows)] = cmocka_unit_test(code_of_no_file_has_one_location),
        cmocka_unit_test(a_prefetch_changes_no_answer_and_need_not_be_used)};
    ADD_ROWS(tests, module_rows, check_module);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
