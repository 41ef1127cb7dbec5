/* Runs a command with some system calls failing.
 *
 *     refuse RULE... -- COMMAND [ARGUMENT]...
 */
#include "refusals.h"

int main(int count, char **arguments)
{
    int word = 1;
    for (; word < count && strcmp(arguments[word], "--") != 0; word++)
        refuse(arguments[word]);
    REQUIRE(word + 1 < count);
    execvp(arguments[word + 1], arguments + word + 1);
    return 127;
}
