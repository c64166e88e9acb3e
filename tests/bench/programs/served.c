/*
 * served [flow | storm]: a host for `slowtrap monitor`. With an argument, a thread keeps 100,000
 * operations in flight for half a second each, or ends short spans without a pause. A request is a
 * number of microseconds to stay in a span for, and the reply has the operations in flight.
 */
#include <pthread.h>
#include <slowtrap.h>
#include <stdatomic.h>
#include <string.h>

#include "common.h"

#define IN_FLIGHT 100000U
#define NS_PER_OPERATION 5000
#define STORM_SPAN_NS 2000

SLOWTRAP_PROBE(stall, "bench.stall");
SLOWTRAP_PROBE(flowing, "bench.flowing");
SLOWTRAP_PROBE(stormy, "bench.stormy", "number");

static _Atomic uint64_t begun;

static void *flow(void *unused)
{
    const int64_t start_ns = now_ns();

    for (uint64_t id = 0; usleep(1000) == 0; begun = id) {
        for (const int64_t due = (now_ns() - start_ns) / NS_PER_OPERATION; (int64_t)id < due;
             id++) {
            SLOWTRAP_BEGIN(flowing, id);
            if (id >= IN_FLIGHT)
                SLOWTRAP_END(flowing, id - IN_FLIGHT);
        }
    }
    return unused;
}

static void *storm(void *unused)
{
    for (uint64_t number = 0; number != UINT64_MAX; number++) {
        SLOWTRAP_SCOPE(stormy, number);
        spin_until(now_ns() + STORM_SPAN_NS);
    }
    return unused;
}

int main(int argc, char **argv)
{
    char request[32];
    pthread_t thread;

    pin(0);
    if (slowtrap_init(NULL) != 0 || slowtrap_thread_init() != 0)
        errx(1, "cannot set up");
    if (argc > 1 && pthread_create(&thread, NULL, strcmp(argv[1], "flow") ? storm : flow, NULL))
        errx(1, "cannot start a thread");
    say_ready();
    while (fgets(request, sizeof(request), stdin)) {
        {
            SLOWTRAP_SCOPE(stall);
            usleep((useconds_t)strtoul(request, NULL, 10));
        }
        printf("{\"in_flight\": %" PRIu64 "}\n", begun < IN_FLIGHT ? begun : IN_FLIGHT);
    }
    return 0;
}
