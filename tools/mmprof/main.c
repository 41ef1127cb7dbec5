/* The mmprof command: prepares the process, finds the verb and runs it. */
#include <fcntl.h>
#include <glib.h>
#include <locale.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "decoder/base/edit_distance.h"
#include "decoder/elf/mapping_guard.h"
#include "tools/mmprof/cli/invocation.h"
#include "tools/mmprof/cli/options.h"
#include "tools/mmprof/measureme/compat_commands.h"
#include "tools/mmprof/verbs.h"

enum {
    SHORTEST_PREFIX = 3
};

/* The nearest of `choices`, which end with NULL; or NULL if none is near. */
static const char *guess_spelling(const char *word, const char *const *choices)
{
    g_autofree char *plain = g_ascii_strdown(word + strspn(word, "-"), -1);
    const char *best = NULL;
    size_t fewest = SIZE_MAX;
    for (; *choices; choices++) {
        size_t edits = edit_distance(plain, *choices, EDIT_TO_WHOLE_NAME);
        if (strlen(plain) >= SHORTEST_PREFIX && g_str_has_prefix(*choices, plain))
            edits = MIN(edits, 1);
        if (edits <= strlen(*choices) / 3 && edits < fewest) {
            best = *choices;
            fewest = edits;
        }
    }
    return best;
}

/* Opens /dev/null for each closed standard stream. Otherwise the next file to be opened would get
 * its number, and with it the output or the warnings. /dev/null is opened the wrong way round, so
 * that using the stream still fails. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* Checks at exit that the help or the version was written, since GLib may call exit() itself. */
static void check_printing(void)
{
    if (!output_file_has_closed_stdout() && (fflush(stdout) != 0 || ferror(stdout)) &&
        errno != EPIPE) {
        report("cannot write standard output: %s", g_strerror(errno));
        _exit(EXIT_ERROR);
    }
}

/* Makes the process fail in good order where it would die, or succeed falsely: with a standard
 * stream closed, at a broken pipe or a limit on size, and when its help could not be written.
 * Call it before anything is opened or printed. Further calls do nothing. */
static void install_safeguards(void)
{
    static bool is_installed;
    if (is_installed)
        return;
    is_installed = true;
    occupy_closed_streams();
    /* A broken pipe and a file size limit become failed writes. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    mapping_guards_enable();
    atexit(check_printing);
}

static const struct verb *const verbs[] = {
    &summarize_verb, &annotate_verb, &flamegraph_verb, &tree_verb,      &callgraph_verb,
    &report_verb,    &view_verb,     &diff_verb,       &aggregate_verb, &check_verb,
    &export_verb,    &edit_verb,     &dump_verb,       &info_verb,
};

static void print_usage(FILE *file)
{
    fputs("Usage: mmprof VERB [OPTION]... [INPUT]...\n\n"
          "Reads the profiles of mmrec, rustc -Zself-profile, perf record and D "
          "programs.\n\nVerbs:\n",
          file);
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        fprintf(file, "  %-12s%s\n", verbs[i]->name, verbs[i]->purpose);
    fputs("\n" INPUT_HELP "\nmmprof VERB --help lists a verb's options, and mmprof --version "
          "prints the version.\n\nExample:\n  mmrec -- ./program && mmprof summarize\n",
          file);
}

static const struct verb *find_verb(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (strcmp(word, verbs[i]->name) == 0)
            return verbs[i];
    return NULL;
}

static const char *guess_verb(const char *word)
{
    const char *names[G_N_ELEMENTS(verbs) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        names[i] = verbs[i]->name;
    return guess_spelling(word, names);
}

static enum exit_status dispatch(char **words)
{
    const char *word = words[0];
    if (find_verb(word))
        return invocation_run(find_verb(word), words);
    if (strcmp(word, "--version") == 0) {
        puts("mmprof " PROJECT_VERSION);
        return EXIT_DONE;
    }
    if (word_asks_for_help(word)) {
        const struct verb *topic = words[1] ? find_verb(words[1]) : NULL;
        if (topic)
            return invocation_show_help(topic);
        print_usage(stdout);
        return EXIT_DONE;
    }
    const char *guess = guess_verb(word);
    if (g_file_test(word, G_FILE_TEST_EXISTS))
        report("a verb comes first, as in mmprof summarize %s; see mmprof --help", word);
    else if (guess)
        report("'%s' is not a verb; did you mean '%s'?", word, guess);
    else
        report("'%s' is not a verb; see mmprof --help", word);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* for the help text that GLib prints */
    install_safeguards();
    int status;
    if (argc > 0 && compat_commands_run(argv, &status))
        return status;
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    return (int)dispatch(argv + 1);
}
