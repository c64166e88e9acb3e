/* Each request, "EVENTS", makes so many spans. */
#include <math.h>
#include <slowtrap.h>

#include "common.h"

SLOWTRAP_PROBE(step, "bench.step", "n");
SLOWTRAP_PROBE(solve, "bench.solve", "x", "y");

/* The doubles need all their digits, which is the slowest case to print. */
static void fire(int64_t count)
{
    for (int64_t n = 0; n < count; n += 2) {
        SLOWTRAP_SCOPE(step, n);
        SLOWTRAP_SCOPE(solve, sqrt((double)n), 1 / (double)(n + 3));
    }
    puts("{}");
}

int main(void)
{
    char line[64];

    pin(0);
    if (slowtrap_thread_init() != 0)
        errx(1, "cannot set the thread up");
    say_ready();
    while (fgets(line, sizeof(line), stdin))
        fire(strtoll(line, NULL, 10));
    return 0;
}
