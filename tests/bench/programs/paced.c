/* Each request, "EVENTS PER_SECOND", makes so many spans with one value at an even pace. */
#include <slowtrap.h>

#include "common.h"

#define BURST 100

SLOWTRAP_PROBE(paced, "bench.paced", "n");

static void fire(int64_t count, int64_t per_second)
{
    const int64_t start_ns = now_ns();

    for (int64_t n = 0; n < count; n++) {
        if (n % BURST == 0)
            spin_until(start_ns + n * 1000000000 / per_second);

        SLOWTRAP_SCOPE(paced, n);
    }
    printf("{\"ns\": %" PRId64 "}\n", now_ns() - start_ns);
}

int main(void)
{
    char line[64];

    pin(0);
    if (slowtrap_thread_init() != 0)
        errx(1, "cannot set the thread up");
    say_ready();
    while (fgets(line, sizeof(line), stdin)) {
        char *rest;
        const int64_t count = strtoll(line, &rest, 10);

        fire(count, strtoll(rest, NULL, 10));
    }
    return 0;
}
