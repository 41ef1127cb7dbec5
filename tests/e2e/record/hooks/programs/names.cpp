/* Names that need demangling: templates, overloads and a destructor. */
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
    sink += value;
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
    parser::guarded();
    parser::recover(1);
    parser::attempt();
    parser::attempt();
    return sink ? 0 : (parser::recover("never"), 1);
}
