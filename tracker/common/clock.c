#include "tracker/common/clock.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tracker/arch/arch.h"

#define ANCHOR_ATTEMPTS 5

bool clock_counter_is_trusted(void)
{
    char source[32] = "";
    const int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                        O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    const ssize_t length = read(fd, source, sizeof(source) - 1);
    close(fd);
    return length > 0 && strcmp(source, ARCH_COUNTER_SOURCE "\n") == 0;
}

uint64_t clock_monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_ticks(enum clock_source source)
{
    return source == CLOCK_SOURCE_COUNTER ? arch_counter() : clock_monotonic_ns();
}

/* Takes the tightest of a few brackets, since an interrupt may fall into any one. */
struct clock_anchor clock_anchor_now(enum clock_source source)
{
    struct clock_anchor best = {0, 0};
    uint64_t best_width = UINT64_MAX;

    if (source == CLOCK_SOURCE_MONOTONIC) {
        best.ticks = best.monotonic_ns = clock_monotonic_ns();
        return best;
    }
    for (uint32_t attempt = 0; attempt < ANCHOR_ATTEMPTS; attempt++) {
        const uint64_t before = arch_counter();
        const uint64_t monotonic_ns = clock_monotonic_ns();
        const uint64_t width = arch_counter() - before;

        if (width < best_width) {
            best_width = width;
            best = (struct clock_anchor){before + width / 2, monotonic_ns};
        }
    }
    return best;
}

uint64_t clock_rate_hz(struct clock_anchor earlier, struct clock_anchor later)
{
    if (later.ticks <= earlier.ticks || later.monotonic_ns <= earlier.monotonic_ns)
        return 0;
    return clock_scale(later.ticks - earlier.ticks, NS_PER_S,
                       later.monotonic_ns - earlier.monotonic_ns);
}

uint64_t clock_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    uint64_t remainder = value % denominator;
    uint64_t whole;
    uint64_t part;

    if (__builtin_mul_overflow(value / denominator, numerator, &whole))
        return UINT64_MAX;
    /* 32-bit machines have no 128-bit product, so give up low bits until it fits. */
    while (__builtin_mul_overflow(remainder, numerator, &part)) {
        if (remainder > numerator)
            remainder >>= 1;
        else
            numerator >>= 1;
        denominator = (denominator >> 1) + (denominator == 1);
    }
    return __builtin_add_overflow(whole, part / denominator, &whole) ? UINT64_MAX : whole;
}
