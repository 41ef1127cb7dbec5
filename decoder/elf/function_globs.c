/* Matches globs against every spelling of a function, and finds near misses for those that fail. */
#include "decoder/elf/function_globs.h"

#include "decoder/base/edit_distance.h"
#include "decoder/demangle/demangle.h"

enum {
    MOST_SUGGESTIONS = 3
};

struct glob {
    char *text;
    GPatternSpec *pattern;
    bool is_exclusion;
    bool wants_signature;
    bool has_matched;
};

struct selection {
    GArray *globs;
    unsigned includes;
    unsigned unmatched;
    GStringChunk *texts;
    GPtrArray *seen; /* the names that were offered while some include had not matched */
};

enum verdict {
    INCLUDED = 1,
    EXCLUDED = 2,
    BY_SIGNATURE = 4 /* an include matched the signature, and no shorter spelling */
};

static unsigned add_globs(struct selection *selection, char *const *texts, bool is_exclusion)
{
    unsigned count = 0;
    for (; texts && texts[count]; count++) {
        char *text = g_utf8_make_valid(texts[count], -1);
        struct glob glob = {text, g_pattern_spec_new(text), is_exclusion, strchr(text, '('), false};
        g_array_append_val(selection->globs, glob);
    }
    return count;
}

struct selection *selection_create(char *const *includes, char *const *excludes)
{
    struct selection *selection = g_new0(struct selection, 1);
    selection->globs = g_array_new(FALSE, FALSE, sizeof(struct glob));
    selection->texts = g_string_chunk_new(1 << 16);
    selection->seen = g_ptr_array_new();
    selection->includes = selection->unmatched = add_globs(selection, includes, false);
    add_globs(selection, excludes, true);
    return selection;
}

void selection_destroy(struct selection *selection)
{
    if (!selection)
        return;
    for (guint i = 0; i < selection->globs->len; i++) {
        struct glob *glob = &g_array_index(selection->globs, struct glob, i);
        g_pattern_spec_free(glob->pattern);
        g_free(glob->text);
    }
    g_array_unref(selection->globs);
    g_string_chunk_free(selection->texts);
    g_ptr_array_unref(selection->seen);
    g_free(selection);
}

static bool matches(const struct glob *glob, const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return false;
    return g_pattern_spec_match_string(glob->pattern, text);
}

/* Returns a set of enum verdict. */
static unsigned judge(struct selection *selection, const char *symbol, const char *name)
{
    if (selection->unmatched)
        g_ptr_array_add(selection->seen, g_string_chunk_insert(selection->texts, name));
    unsigned verdict = selection->includes ? 0 : INCLUDED;
    size_t stem_length = demangle_stem_length(name);
    g_autofree char *stem = name[stem_length] ? g_strndup(name, stem_length) : NULL;
    g_autofree char *signature = NULL;
    for (guint i = 0; i < selection->globs->len; i++) {
        struct glob *glob = &g_array_index(selection->globs, struct glob, i);
        if (glob->wants_signature && !signature)
            signature = demangle(symbol, DEMANGLE_SIGNATURE);
        /* A glob such as *parse* must not find its word among a symbol's parameter types. */
        bool may_be_symbol = glob->text[0] != '*' && glob->text[0] != '?';
        const bool is_by_name = matches(glob, name) || (may_be_symbol && matches(glob, symbol)) ||
                                (stem && matches(glob, stem));
        if (!is_by_name && !(glob->wants_signature && matches(glob, signature)))
            continue;
        if (!is_by_name && !glob->is_exclusion)
            verdict |= BY_SIGNATURE;
        verdict |= glob->is_exclusion ? EXCLUDED : INCLUDED;
        selection->unmatched -= !glob->is_exclusion && !glob->has_matched;
        glob->has_matched = true;
    }
    return verdict;
}

static const char *keep_label(struct selection *selection, const char *symbol, unsigned verdict)
{
    g_autofree char *label =
        demangle(symbol, verdict & BY_SIGNATURE ? DEMANGLE_SIGNATURE : DEMANGLE_NAME);
    return g_string_chunk_insert_const(selection->texts, label);
}

const char *selection_match(struct selection *selection, struct function *function)
{
    const char *chosen = function_name(function);
    unsigned verdict = judge(selection, function->symbol, chosen);
    if (verdict & BY_SIGNATURE)
        chosen = keep_label(selection, function->symbol, verdict);
    for (guint i = 0; function->aliases && i < function->aliases->len; i++) {
        const char *alias = function->aliases->pdata[i];
        g_autofree char *name = demangle(alias, DEMANGLE_NAME);
        unsigned its_verdict = judge(selection, alias, name);
        if (its_verdict & ~verdict & INCLUDED)
            chosen = keep_label(selection, alias, its_verdict);
        verdict |= its_verdict;
    }
    return (verdict & ~(unsigned)BY_SIGNATURE) == INCLUDED ? chosen : NULL;
}

const char *selection_match_symbol(struct selection *selection, const char *symbol)
{
    g_autofree char *name = demangle(symbol, DEMANGLE_NAME);
    const unsigned verdict = judge(selection, symbol, name);
    return (verdict & ~(unsigned)BY_SIGNATURE) == INCLUDED ? keep_label(selection, symbol, verdict)
                                                           : NULL;
}

struct suggestion {
    const char *name;
    size_t edits;
};

static int compare_suggestions(const void *left_pointer, const void *right_pointer)
{
    const struct suggestion *left = left_pointer, *right = right_pointer;
    if (left->edits != right->edits)
        return left->edits < right->edits ? -1 : 1;
    if (strlen(left->name) != strlen(right->name))
        return strlen(left->name) < strlen(right->name) ? -1 : 1;
    return strcmp(left->name, right->name);
}

/* The names that are close to the longest run of plain text in a glob, best first. */
static GArray *find_near_misses(const struct selection *selection, const char *glob)
{
    g_autofree char *lowered = g_ascii_strdown(glob, -1);
    g_auto(GStrv) runs = g_strsplit_set(lowered, "*?(", 0);
    const char *word = "";
    for (char **run = runs; *run; run++)
        if (strlen(*run) > strlen(word) && !strchr(*run, ')'))
            word = *run;
    size_t length = MIN(strlen(word), (size_t)EDIT_DISTANCE_LONGEST_WORD);
    GArray *misses = g_array_new(FALSE, FALSE, sizeof(struct suggestion));
    for (guint i = 0; length && i < selection->seen->len; i++) {
        const char *name = selection->seen->pdata[i];
        struct suggestion miss = {name, edit_distance(word, name, EDIT_TO_PART_OF_NAME)};
        if (miss.edits <= length / 4)
            g_array_append_val(misses, miss);
    }
    g_array_sort(misses, compare_suggestions);
    return misses;
}

static char *explain(const struct selection *selection, const char *glob, const char *noun)
{
    GString *sentence = g_string_new(NULL);
    g_string_printf(sentence, "\"%s\" matched no %s", glob, noun);
    g_autoptr(GArray) misses = find_near_misses(selection, glob);
    const char *last = NULL;
    for (guint i = 0, shown = 0; i < misses->len && shown < MOST_SUGGESTIONS; i++) {
        const char *name = g_array_index(misses, struct suggestion, i).name;
        if (g_strcmp0(name, last) != 0)
            g_string_append_printf(sentence, "%s%s", shown++ ? " or " : "; did you mean ", name);
        last = name;
    }
    if (last)
        g_string_append_c(sentence, '?');
    return g_string_free(sentence, FALSE);
}

char **selection_explain_unmatched(const struct selection *selection, const char *noun)
{
    GPtrArray *sentences = g_ptr_array_new();
    for (guint i = 0; i < selection->includes; i++) {
        const struct glob *glob = &g_array_index(selection->globs, struct glob, i);
        if (!glob->has_matched)
            g_ptr_array_add(sentences, explain(selection, glob->text, noun));
    }
    g_ptr_array_add(sentences, NULL);
    return (char **)g_ptr_array_free(sentences, FALSE);
}
