// An exception that passes through functions with mangled names.
#include "spin.h"

namespace parser
{
WHOLE void fail()
{
    throw 1;
}

WHOLE void descend()
{
    fail();
    spin(1);
}

WHOLE void recover()
{
    spin(1000);
}

WHOLE void parse()
{
    try {
        descend();
    } catch (int) {
        recover();
    }
    spin(1);
}
} // namespace parser

int main() // NOLINT(bugprone-exception-escape): parse catches it
{
    parser::parse();
}
