/* The usual table has a row for each letter of the word and a column for each letter of the name.
 * Only three columns are kept, in rotation. */
#include "decoder/base/edit_distance.h"

#include <glib.h>
#include <string.h>

size_t edit_distance(const char *word, const char *name, enum edit_target target)
{
    const size_t length = strnlen(word, EDIT_DISTANCE_LONGEST_WORD);
    size_t columns[3][EDIT_DISTANCE_LONGEST_WORD + 1] = {{0}}, fewest = length;
    for (size_t i = 0; i <= length; i++)
        columns[0][i] = i;
    char previous = '\0';
    for (size_t j = 1; name[j - 1]; j++) {
        size_t *now = columns[j % 3], *last = columns[(j + 2) % 3], *older = columns[(j + 1) % 3];
        const char letter = g_ascii_tolower(name[j - 1]);
        now[0] = target == EDIT_TO_WHOLE_NAME ? j : 0;
        for (size_t i = 1; i <= length; i++) {
            const size_t gap = MIN(now[i - 1], last[i]) + 1;
            now[i] = MIN(gap, last[i - 1] + (word[i - 1] != letter));
            if (i > 1 && word[i - 2] == letter && word[i - 1] == previous)
                now[i] = MIN(now[i], older[i - 2] + 1);
        }
        fewest = target == EDIT_TO_WHOLE_NAME ? now[length] : MIN(fewest, now[length]);
        previous = letter;
    }
    return fewest;
}
