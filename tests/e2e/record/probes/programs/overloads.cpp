/* Two functions of one name, of which one is hot. */
#include "probed.h"

PROBED void visit(int number)
{
    sink = sink * 3 % 1000 + number;
}
PROBED void visit(const char *text)
{
    sink += puts(text);
}

int main()
{
    for (int i = 0; i < 300000; i++)
        visit(i);
    visit("once");
}
