/* A plugin, whose function NAME is slow: in a probe of its own, in libm, or in what it is given. */
#ifdef WITH_PROBES
#include "host.h"
#else
#include <math.h>
#endif

#ifndef NAME
#define NAME inner
#endif

static volatile double result;

__attribute__((noinline)) static void NAME(int tag, void (*callback)(int))
{
    if (callback) {
        callback(tag);
    } else {
#ifdef WITH_PROBES
        EXERCISE_KEYED(1);
        plant(tag);
#else
        result = jn(20000, tag);
#endif
    }
    result = 0;
}

void work(int tag, void (*callback)(int))
{
    NAME(tag, callback);
    result = 0;
}
