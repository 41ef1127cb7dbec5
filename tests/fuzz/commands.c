/* What must hold of any run of mmprof, whatever it is given. */
#include <json.h>
#include <stdio.h>
#include <string.h>

#include "tests/fuzz/targets.h"
#include "tools/mmprof/cli/invocation.h"

enum {
    JSON_DEPTH_LIMIT = 1000,
    SHOWN_LIMIT = 2000
};

static bool matches(const char *command, const char *const *globs)
{
    while (*globs && !g_pattern_match_simple(*globs, command))
        globs++;
    return *globs != NULL;
}

#define MATCHES(command, ...) matches(command, (const char *const[]){__VA_ARGS__, NULL})

/* Accepts several values, as JSON Lines have. */
static bool is_json(const GString *text)
{
    json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_LIMIT);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    bool is_valid = true;
    for (size_t at = 0; is_valid && at < text->len; at += json_tokener_get_parse_end(tokener)) {
        json_object *value = json_tokener_parse_ex(tokener, text->str + at, (int)(text->len - at));
        is_valid = value != NULL;
        json_object_put(value);
    }
    json_tokener_free(tokener);
    return is_valid;
}

static bool is_xml(const GString *text)
{
    static const GMarkupParser parser = {0};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, NULL, NULL);
    return g_markup_parse_context_parse(context, text->str, (gssize)text->len, NULL) &&
           g_markup_parse_context_end_parse(context, NULL);
}

static bool is_harmless_text(const GString *text)
{
    return g_utf8_validate_len(text->str, text->len, NULL) && !strpbrk(text->str, "\033\a\b");
}

static const char *find_fault(const char *command, const struct in_process *run)
{
    const bool has_failed = run->status == EXIT_ERROR || run->status == EXIT_USAGE;
    if (run->status < EXIT_DONE || run->status > EXIT_NOT_COMPARABLE)
        return "its status is not a documented one";
    if (has_failed && !g_str_has_prefix(run->messages->str, "mmprof: "))
        return "it failed without a message";
    if (!is_harmless_text(run->messages))
        return "its messages are not plain text";
    if (has_failed || !run->output->len || MATCHES(command, "edit *", "*-f pprof*", "*-f mm*"))
        return NULL;
    if (!is_harmless_text(run->output))
        return "its output is not plain text";
    if (MATCHES(command, "*-f json*", "*-f chrome*", "*-f firefox*", "*-f bencher*") &&
        !is_json(run->output))
        return "its output is not JSON";
    if (MATCHES(command, "flamegraph *", "*-f junit*") && !is_xml(run->output))
        return "its output is not XML";
    return NULL;
}

void check_command(const char *command, const char *ending)
{
    g_auto(GStrv) words = g_strsplit(command, " ", 0);
    char **last = &words[g_strv_length(words) - 1];
    g_autofree char *start = *last;
    *last = g_strconcat(start, ending, NULL);

    struct in_process run;
    in_process_run(&run, words);
    const char *fault = find_fault(command, &run);
    if (fault) {
        fprintf(stderr, "mmprof %s%s: %s\nstatus %d\n%.*s%.*s\n", command, ending, fault,
                run.status, SHOWN_LIMIT, run.messages->str, SHOWN_LIMIT, run.output->str);
        abort();
    }
    note_outcome(run.messages->str);
    in_process_finish(&run);
}
