/* Usage: incidents COUNT. Four threads make quick calls, and one of them COUNT slow ones too. */
#include <pthread.h>
#include <slowtrap.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define HELPERS 3
#define CALLS_IN_A_BURST 200
#define PAUSE_US 5000

SLOWTRAP_PROBE(request, "bench.request", "bytes");
SLOWTRAP_PROBE(step, "bench.step", "round");

static atomic_bool is_over;

static void burst(void)
{
    for (int i = 0; i < CALLS_IN_A_BURST; i++) {
        SLOWTRAP_SCOPE(step, i);
    }
}

static void *help(void *unused)
{
    while (!is_over) {
        burst();
        usleep(PAUSE_US);
    }
    return unused;
}

int main(int argc, char **argv)
{
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t helpers[HELPERS];

    for (int i = 0; i < HELPERS; i++) {
        if (pthread_create(&helpers[i], NULL, help, NULL) != 0)
            return EXIT_FAILURE;
    }
    for (long i = 0; i < count; i++) {
        SLOWTRAP_SCOPE(request, i * i);

        burst();
        usleep(2 * PAUSE_US);
    }
    is_over = true;
    for (int i = 0; i < HELPERS; i++)
        pthread_join(helpers[i], NULL);
    return 0;
}
