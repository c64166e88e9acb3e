/* Makes a probe for each argument, and times one empty span with it. */
#include <slowtrap.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct slowtrap_probe *probe;
        struct slowtrap_span span;

        if (slowtrap_probe_create(&probe, argv[i], NULL, 0, 0) != 0)
            return 1;
        slowtrap_span_begin(&span, probe, NULL);
        slowtrap_span_end(&span);
    }
    return 0;
}
