/* Jumps out of open spans, more often than spans can nest, and then gets stuck. */
#include <setjmp.h>

#include "host.h"

static jmp_buf back;

__attribute__((noinline)) static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    SLOWTRAP_SCOPE(stuck, depth);
    if (depth == 0)
        longjmp(back, 1);
    if (depth > 0)
        descend(depth - 1);
}

int main(void)
{
    for (volatile int i = 0; i < 100; i++) {
        if (setjmp(back) == 0)
            descend(4);
    }

    SLOWTRAP_SCOPE(stuck, 100);
    plant(1);
    await_test();
}
