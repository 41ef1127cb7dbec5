/* The macros in C++: static objects, temporaries, templates and exceptions. */
#include <mmrec.h>

#include <stdexcept>
#include <string>

#include "shared_function.h"

namespace
{

struct Global {
    Global() noexcept
    {
        MMREC_SCOPE("constructor");
    }
    ~Global()
    {
        MMREC_SCOPE("destructor");
    }
} global;

template <typename Number> void visit(Number number)
{
    MMREC_FUNCTION();
    MMREC_SCOPE_ARGS("node", (std::string(40, 'x') + std::to_string(number)).c_str());
    MMREC_SCOPE_NUMBER("number", number);
    MMREC_VALUE("value", number);
    MMREC_COUNT("count", number);
}

void fail()
{
    MMREC_SCOPE("thrower");
    throw std::runtime_error("expected");
}

} // namespace

int main()
{
    MMREC_SCOPE("main");
    MMREC_THREAD_NAME("c++");
    shared_function();
    call_from_other_file();
    visit(7U);
    try {
        MMREC_SCOPE_DYNAMIC(std::string("try").c_str());
        fail();
    } catch (const std::runtime_error &) {
        MMREC_INSTANT("caught");
    }
}
