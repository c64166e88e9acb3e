/* memory [keyed]: uses 20 probes in turn, as spans or as keyed operations. */
#include <slowtrap.h>

#include "kernels.h"

#define PROBES 20U

static struct slowtrap_probe *probes[PROBES];
static bool is_keyed;

static void use(uint64_t first, uint64_t end)
{
    for (uint64_t id = first; id < end; id++) {
        struct slowtrap_probe *probe = probes[id % PROBES];
        struct slowtrap_span span;

        if (is_keyed) {
            slowtrap_begin(probe, id, NULL);
            slowtrap_end(probe, id);
        } else {
            slowtrap_span_begin(&span, probe, NULL);
            slowtrap_span_end(&span);
        }
    }
}

int main(int argc, char **argv)
{
    static struct kernel kernels[] = {{"use", use, 0}, {0}};
    char name[32];

    (void)argv;
    is_keyed = argc > 1;
    for (unsigned i = 0; i < PROBES; i++) {
        snprintf(name, sizeof(name), "bench.%u", i);
        if (slowtrap_probe_create(&probes[i], name, NULL, 0, is_keyed ? SLOWTRAP_PROBE_KEYED : 0))
            errx(1, "cannot create %s", name);
    }
    return serve(kernels, slowtrap_thread_init);
}
