/* Throws across open spans, more often than spans can nest. */
#include <stdexcept>

#include "host.h"

__attribute__((noinline)) static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    SLOWTRAP_SCOPE(quick, depth);
    if (depth == 0)
        throw std::runtime_error("thrown");
    descend(depth - 1);
}

int main() /* NOLINT(bugprone-exception-escape) */
{
    for (int i = 0; i < 100; i++) {
        try {
            descend(4);
        } catch (const std::runtime_error &error) {
            puts(error.what());
        }
    }
    plant(1);
}
