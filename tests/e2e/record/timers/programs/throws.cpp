// Throws through frames with destructors, so that samples land in the unwinder.
#include <cstdio>
#include <stdexcept>

namespace
{
long destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};
} // namespace

__attribute__((noinline)) void descend(int depth)
{
    Guard guard;
    if (depth == 0)
        throw std::runtime_error("bottom");
    descend(depth - 1);
}

int main()
{
    long caught = 0;
    for (int i = 0; i < 50000; i++) {
        try {
            descend(8);
        } catch (const std::exception &) {
            caught++;
        }
    }
    std::printf("%ld %ld\n", caught, destroyed);
}
