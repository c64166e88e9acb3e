/* Breaches once for each family of value types, as C and as C++. */
#include <float.h>
#include <math.h>
#include <slowtrap.h>

#include "planted.h"

SLOWTRAP_PROBE(small, "values.small", "a", "b", "c", "d");
SLOWTRAP_PROBE(wide, "values.wide", "a", "b", "c", "d");
SLOWTRAP_PROBE(real, "values.real", "a", "b", "c", "d");
SLOWTRAP_PROBE(odd, "values.odd", "a", "b", "c", "d");
SLOWTRAP_PROBE(longest, "values.longest", "a", "b", "c", "d");
SLOWTRAP_PROBE(unnamed, "values.unnamed", "a");

enum colour {
    GREEN = 2
};

int main(void)
{
    const struct {
        int field : 4;
    } bits = {-3};

    SLOWTRAP_SCOPE(small, (signed char)-128, (unsigned short)65535, bits.field, GREEN);
    SLOWTRAP_SCOPE(wide, INT64_MIN, UINT64_MAX, UINT32_MAX, (const char *)0xdeadbeef);
    SLOWTRAP_SCOPE(real, 0.1, 0.1F, -0.0, 4.9406564584124654e-324);
    SLOWTRAP_SCOPE(odd, NAN, -INFINITY, DBL_MAX, true);
    SLOWTRAP_SCOPE(longest, 1.5L, 1, 1.0L + LDBL_EPSILON, -2.0L);
    SLOWTRAP_SCOPE(unnamed, 1, 2);
    sleep_ms(2);
    return 0;
}
