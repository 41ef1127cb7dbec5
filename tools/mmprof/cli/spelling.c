/* Guesses what a mistyped word was meant to be. */
#include "tools/mmprof/cli/spelling.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "decoder/base/edit_distance.h"

enum {
    SHORTEST_PREFIX = 3
};

const char *spelling_guess(const char *word, const char *const *choices)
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
