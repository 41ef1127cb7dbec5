/* Has scopes of its own, and every other macro, among its functions. */
#include <mmrec.h>
#include <setjmp.h>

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

int main(void)
{
    MMREC_THREAD_NAME("first");
    parse();
    if (!setjmp(target))
        jump();
    {
        MMREC_SCOPE_ARGS("after", "jump");
        leaf();
    }
    int error = mmrec_flush();
    mmrec_stop();
    parse();
    return error;
}
