/* Demangling, and the choice of functions by glob. */
#include "decoder/demangle/demangle.h"
#include "decoder/elf/function_globs.h"
#include "tests/unit/unit.h"

static void check_name(const char *symbol, enum demangling style, const char *expected)
{
    g_autofree char *name = demangle(symbol, style);
    assert_string_equal(name, expected);
}

static void each_language_is_demangled(void **state)
{
    (void)state;
    check_name("parse", DEMANGLE_NAME, "parse");
    check_name("_ZN6toplev4mainEiPPc", DEMANGLE_NAME, "toplev::main");
    check_name("_ZN6toplev4mainEiPPc", DEMANGLE_SIGNATURE, "toplev::main(int, char**)");
    check_name("_ZN4tool5parse17h0123456789abcdefE", DEMANGLE_NAME, "tool::parse");
    check_name("_RNvCs1234_4tool5parse", DEMANGLE_NAME, "tool::parse");
    check_name("_D4tool5parseFiZv", DEMANGLE_NAME, "tool.parse");
    check_name("_D4tool5parseFiZv", DEMANGLE_SIGNATURE, "tool.parse(int)");
    check_name("_Znonsense", DEMANGLE_NAME, "_Znonsense");
}

static void need_llvm(void)
{
    if (HAS_LLVM_DEMANGLER)
        return;
    print_message("# built without llvm_demangler\n");
    skip();
}

static char *repeat(const char *start, const char *part, unsigned times, const char *end)
{
    GString *text = g_string_new(start);
    while (times--)
        g_string_append(text, part);
    return g_string_free(g_string_append(text, end), FALSE);
}

static void cxx_is_demangled_as_todays_compilers_write_it(void **state)
{
    (void)state;
    need_llvm();
    check_name("_ZN2ns4stepITnDaLi3EEEvv", DEMANGLE_NAME, "ns::step<3>");
    check_name("_ZN2ns4stepITnDaLi3EEEvPKc.cold", DEMANGLE_SIGNATURE,
               "ns::step<3>(char const*).cold");
    check_name("_ZN2ns3TnaILi10ETpTnDaJLi1ELi2EEEEvv", DEMANGLE_NAME, "ns::Tna<10, 1, 2>");
    check_name("_ZN2ns2ifITnPNS_1AELS2_0ES1_EEvv", DEMANGLE_NAME, "ns::if<(ns::A*)0, ns::A>");
    /* A concept, a requires clause, an explicit object, and the second and twelfth local type. */
    check_name("_Z1fITk5SmalliEvT_", DEMANGLE_SIGNATURE, "f<int>(int)");
    check_name("_Z1fIiQ5SmallIT_EEvv", DEMANGLE_NAME, "f<int>");
    check_name("_ZNH1A1fERS_", DEMANGLE_SIGNATURE, "A::f(this A&)");
    check_name("_Z1fITk5SmallZ1gvE1A_0Z1gvE1A__10_Evv", DEMANGLE_NAME, "f<g()::A, g()::A>");
    g_autofree char *symbol = repeat("_ZN", "2ns", 400, "1fEv");
    g_autofree char *name = repeat("", "ns::", 400, "f");
    check_name(symbol, DEMANGLE_NAME, name);
}

static void cxx_that_nests_without_end_stays_mangled(void **state)
{
    (void)state;
    need_llvm();
    static const char *const levels[] = {"P", "J", "Tp", "Tt", "U1a", "u1aI", "Xng", "L_Z1aI"};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        for (unsigned size = 8000; size < 1000000; size *= 7) {
            g_autofree char *symbol = repeat("_Z1fI", levels[i], size / strlen(levels[i]), "iEvv");
            check_name(symbol, DEMANGLE_SIGNATURE, symbol);
        }
    }
}

static void d_is_demangled_as_todays_compilers_write_it(void **state)
{
    (void)state;
    check_name("_D4tool4trimFNkMAyaZQe", DEMANGLE_SIGNATURE,
               "tool.trim(return scope immutable(char)[])");
    check_name("_D4tool6maxNkMFNkMPiZv", DEMANGLE_NAME, "tool.maxNkM");
    check_name("_DThn16_4tool4File4readMFiZv", DEMANGLE_NAME, "thunk to tool.File.read");
    check_name("_DTi16_D4tool4File4readMFiZv", DEMANGLE_SIGNATURE, "thunk to tool.File.read(int)");
    check_name("_DThn16", DEMANGLE_NAME, "_DThn16");
    /* The type of each inner function refers to that of the outer one's parameter. */
    check_name("_D4tool3runFDFZvZ4wrapMQk", DEMANGLE_NAME, "tool.run(void() delegate).wrap");
    check_name("_D4tool3runFPFZvZ4wrapQj", DEMANGLE_NAME, "tool.run(void() function).wrap");
}

static void copies_lose_their_suffix_and_pieces_keep_it(void **state)
{
    (void)state;
    check_name("parse.constprop.0.isra.0", DEMANGLE_NAME, "parse");
    check_name("memcpy@@GLIBC_2.14", DEMANGLE_NAME, "memcpy");
    check_name("_Z5parsei.part.0", DEMANGLE_NAME, "parse.part.0");
    check_name("main.partition", DEMANGLE_NAME, "main.partition");
}

static void globs_choose_and_near_misses_are_offered(void **state)
{
    (void)state;
    g_auto(GStrv) includes = g_strsplit("pars*,lxeer,emit(int)", ",", 0);
    g_auto(GStrv) excludes = g_strsplit("*_slow", ",", 0);
    struct selection *selection = selection_create(includes, excludes);
    assert_true(selection_match_symbol(selection, "_Z5parsei"));
    assert_true(selection_match_symbol(selection, "_Z4emiti"));
    assert_false(selection_match_symbol(selection, "_Z4emitd"));
    assert_false(selection_match_symbol(selection, "parse_slow"));
    assert_false(selection_match_symbol(selection, "lexer"));
    g_auto(GStrv) sentences = selection_explain_unmatched(selection, "function");
    assert_int_equal(g_strv_length(sentences), 1);
    assert_string_equal(sentences[0], "\"lxeer\" matched no function; did you mean lexer?");
    selection_destroy(selection);
}

int original(int number);
int original(int number)
{
    return number + 1;
}
int second_name(int number) __attribute__((alias("original")));

static void aliases_are_one_function_under_the_name_asked_for(void **state)
{
    (void)state;
    struct binary *binary = binary_open("/proc/self/exe", NULL);
    struct functions *functions = functions_read(binary);
    struct function *function = functions_find(functions, binary_find_symbol(binary, "original"));
    assert_string_equal(function_name(function), "original");
    g_auto(GStrv) includes = g_strsplit("second_name", ",", 0);
    struct selection *selection = selection_create(includes, NULL);
    assert_string_equal(selection_match(selection, function), "second_name");
    selection_destroy(selection);
    functions_free(functions);
    binary_close(binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_language_is_demangled),
        cmocka_unit_test(cxx_is_demangled_as_todays_compilers_write_it),
        cmocka_unit_test(cxx_that_nests_without_end_stays_mangled),
        cmocka_unit_test(d_is_demangled_as_todays_compilers_write_it),
        cmocka_unit_test(copies_lose_their_suffix_and_pieces_keep_it),
        cmocka_unit_test(globs_choose_and_near_misses_are_offered),
        cmocka_unit_test(aliases_are_one_function_under_the_name_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
