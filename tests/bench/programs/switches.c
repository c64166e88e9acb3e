/*
 * Two threads with probes pass a byte to and fro on one CPU. A request is a number of round trips,
 * and the reply has the time of one context switch with its read and write.
 */
#include <pthread.h>
#include <slowtrap.h>

#include "common.h"

SLOWTRAP_PROBE(ready, "bench.ready");

static int there[2], back[2];

static void *echo(void *unused)
{
    char byte;

    SLOWTRAP_MARK(ready);
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        ;
    return unused;
}

int main(void)
{
    char request[32];
    pthread_t thread;

    pin(0);
    SLOWTRAP_MARK(ready);
    if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&thread, NULL, echo, NULL) != 0)
        errx(1, "cannot set up");
    say_ready();
    while (fgets(request, sizeof(request), stdin)) {
        const long trips = strtol(request, NULL, 10);
        const int64_t began_ns = now_ns();

        for (long i = 0; i < trips; i++) {
            if (write(there[1], request, 1) != 1 || read(back[0], request, 1) != 1)
                err(1, "cannot pass the byte");
        }
        printf("{\"ns\": %f}\n", (double)(now_ns() - began_ns) / (double)(2 * trips));
    }
    return 0;
}
