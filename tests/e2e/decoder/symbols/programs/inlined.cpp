/* Functions that are inlined several deep, some of them from a second unit's copy of a header. */
#define INLINED inline __attribute__((always_inline))

extern volatile int sink;

namespace shapes
{
template <class Number> struct square {
    static INLINED Number area(Number side)
    {
        sink = side;
        return side * side;
    }
};

static INLINED int cube(int side)
{
    return square<int>::area(side) * sink;
}
} // namespace shapes

#ifdef SECOND_UNIT
int second(int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += shapes::cube(i) + shapes::square<int>::area(sum);
    return sum;
}
#else
volatile int sink;
int second(int count);

#define TEN(code) code code code code code code code code code code

/* With --gc-sections its lines move to address 0, and reach past the start of the other code. */
void unused()
{
    TEN(TEN(TEN(sink = 1;)))
}

int main(int count, char **)
{
    for (int i = 0; i < count; i++)
        sink = shapes::cube(i);
    return second(count) + sink;
}
#endif
