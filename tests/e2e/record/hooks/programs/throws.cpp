/* Exceptions, through called and inlined functions, and names that need demangling. */
#include "marks.h"

static volatile int sink;

namespace parser
{
struct guard {
    ~guard()
    {
        sink++;
    }
};

template <typename T> CALLED void fail(T value)
{
    if (sink >= 0)
        throw value;
}

CALLED void guarded()
{
    guard held;
    fail(1);
}

INLINED void deeper()
{
    fail('c');
}

INLINED void attempt()
{
    deeper();
}

CALLED void recover(int)
{
    sink++;
}

CALLED void recover(const char *)
{
    sink += 2;
}
} // namespace parser

int main()
{
    try {
        parser::guarded();
    } catch (int) {
        parser::recover(1);
    }
    for (volatile int i = 0; i < 2; i++) {
        try {
            parser::attempt();
        } catch (char) {
            sink++;
        }
    }
    return sink ? 0 : (parser::recover("never"), 1);
}
