/* Each request, "EVENTS", makes so many spans at a pace that streams without loss. */
#include <math.h>
#include <slowtrap.h>

#include "common.h"

#define BURST 100
#define NS_PER_EVENT 400

SLOWTRAP_PROBE(step, "bench.step", "n");
SLOWTRAP_PROBE(solve, "bench.solve", "x", "y");

/* The doubles need all their digits, which is the slowest case to print. */
static void fire(int64_t count)
{
    const int64_t start_ns = now_ns();

    for (int64_t n = 0; n < count; n += 2) {
        if (n % BURST == 0)
            spin_until(start_ns + n * NS_PER_EVENT);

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
