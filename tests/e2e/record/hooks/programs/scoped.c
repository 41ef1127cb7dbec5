/* Has scopes of its own, and every other macro, among its functions. */
#include <mmrec.h>
#include <setjmp.h>
#include <unistd.h>

#include "marks.h"

static jmp_buf target;

CALLED void leaf(void)
{
    MMREC_COUNT("leaves", 2);
}

CALLED void jump(void)
{
    longjmp(target, 1);
}

CALLED void parse(void)
{
    MMREC_SCOPE("parsing");
    leaf();
    MMREC_SCOPE_NUMBER("line", 7);
    MMREC_INSTANT("token");
    MMREC_VALUE("depth", 3);
    leaf();
}

UNHOOKED void use_handle(const char *label)
{
    struct mmrec_profiler *profiler = mmrec_current_profiler();
    mmrec_string text = mmrec_string_create(profiler, label);
    mmrec_record_instant(profiler, &(struct mmrec_event){text, text, MMREC_THIS_THREAD}, MMREC_NOW);
}

int main(int count, char **words)
{
    if (count > 1)
        use_handle(words[1]);
    MMREC_THREAD_NAME("first");
    parse();
    if (!setjmp(target))
        jump();
    {
        MMREC_SCOPE_ARGS("after", "jump");
        usleep(2000); /* long enough for a tree */
        leaf();
    }
    int error = mmrec_flush();
    mmrec_stop();
    parse();
    return error;
}
