/* cuts WHOLE CUT STEP WORD...
 *
 * Makes CUT hold each STEPth proper prefix of WHOLE, longest first, and runs mmprof with the words.
 * Prints a letter for each: `r` if it is refused with a message, `w` if it gets a warning that the
 * whole does not, `=` if the answer is that of the whole, and `S` if it is another and nothing says
 * so.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/fuzz/in_process.h"

static int judge(const struct in_process *cut, const struct in_process *whole)
{
    if (cut->messages->len && !g_string_equal(cut->messages, whole->messages))
        return cut->status == 0 ? 'w' : cut->status == 1 ? 'r' : '?';
    return cut->status == whole->status && g_string_equal(cut->output, whole->output) ? '=' : 'S';
}

int main(int count, char **words)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (count < 5 || !g_file_get_contents(words[1], &bytes, &size, NULL))
        return 2;
    const size_t step = strtoul(words[3], NULL, 10);
    struct in_process whole;
    save_bytes(words[2], bytes, size);
    in_process_run(&whole, words + 4);
    fputs(whole.messages->str, stderr);
    for (size_t left = (size + step - 1) / step; whole.status == 0 && left--;) {
        struct in_process cut;
        if (truncate(words[2], (off_t)(left * step)) != 0)
            return 2;
        in_process_run(&cut, words + 4);
        putchar(judge(&cut, &whole));
        in_process_finish(&cut);
    }
    in_process_finish(&whole);
    return whole.status;
}
