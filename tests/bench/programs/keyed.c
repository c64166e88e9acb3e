/* keyed [IN_FLIGHT]: each call begins an operation, and ends the oldest of those in flight. */
#include <slowtrap.h>

#include "kernels.h"

SLOWTRAP_PROBE(keyed, "bench.keyed");

static uint64_t in_flight;

static void keyed(uint64_t first, uint64_t end)
{
    const uint64_t ahead = in_flight;

    for (uint64_t id = first; id < end; id++) {
        SLOWTRAP_BEGIN(keyed, id + ahead);
        SLOWTRAP_END(keyed, id);
    }
}

int main(int argc, char **argv)
{
    static struct kernel kernels[] = {{"keyed", keyed, 0}, {0}};

    in_flight = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    for (uint64_t id = 0; id < in_flight; id++)
        SLOWTRAP_BEGIN(keyed, id);
    serve(kernels, slowtrap_thread_init);
    for (uint64_t i = 0; i < in_flight; i++)
        SLOWTRAP_CANCEL(keyed, kernels[0].calls + i);
    return 0;
}
