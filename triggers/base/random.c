#include "triggers/base/random.h"

#include <sys/random.h>
#include <unistd.h>

#include "tracker/common/clock.h"

uint64_t random_bits(void)
{
    uint64_t bits;

    if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) == sizeof(bits))
        return bits;
    return clock_monotonic_ns() ^ (uint64_t)getpid() << 40;
}
