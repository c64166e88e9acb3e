/* A program that knows nothing of slowtrap, and calls a quick function of libm. */
#include <math.h>

#include "kernels.h"

static volatile double angle = 10.5;
static volatile double turn = 6.28;
static volatile double result;

static void call_fmod(uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++)
        result = fmod(angle, turn);
}

int main(void)
{
    static struct kernel kernels[] = {{"fmod", call_fmod, 0}, {0}};

    return serve(kernels, NULL);
}
