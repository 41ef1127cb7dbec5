/* Guesses what a mistyped word was meant to be. */
#include "tools/mmprof/cli/spelling.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST_WORD = 31,
    SHORTEST_PREFIX = 3
};

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t count_edits(const char *from, const char *to)
{
    const size_t rows = strlen(from);
    const size_t columns = strlen(to);
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t least = MAX(i, j);
            if (i && j) {
                least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                least = MIN(least, edits[i - 1][j - 1] + (from[i - 1] != to[j - 1]));
            }
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                least = MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    }
    return edits[rows][columns];
}

const char *spelling_guess(const char *word, const char *const *choices)
{
    g_autofree char *plain = g_ascii_strdown(word + strspn(word, "-"), -1);
    const char *best = NULL;
    size_t fewest = SIZE_MAX;
    for (; *choices; choices++) {
        size_t edits = count_edits(plain, *choices);
        if (strlen(plain) >= SHORTEST_PREFIX && g_str_has_prefix(*choices, plain))
            edits = MIN(edits, 1);
        if (edits <= strlen(*choices) / 3 && edits < fewest) {
            best = *choices;
            fewest = edits;
        }
    }
    return best;
}
