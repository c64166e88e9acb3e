/* Ten slow calls of jn() among as many quick ones as the argument says, each with its own x. */
#include <math.h>
#include <stdlib.h>

static volatile double result;
static volatile int slow_order = 10000;

int main(int argc, char **argv)
{
    const long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

    for (long i = 0; i < calls; i++) {
        result = jn(2, 1.5 + (double)i * 1e-8);
        if (i % (calls / 10) == calls / 20)
            result = jn(slow_order, 2000.0);
    }
    return 0;
}
