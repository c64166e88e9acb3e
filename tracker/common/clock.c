#include "tracker/common/clock.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

#include "tracker/arch/arch.h"

#define SOURCES "/sys/devices/system/clocksource/clocksource0/"
#define ANCHOR_ATTEMPTS 5

/* Whether one of the kernel's lists of clock sources has the counter. */
static bool lists_counter(const char *path)
{
    char sources[256] = " ";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    const ssize_t length = read(fd, sources + 1, sizeof(sources) - 2);
    close(fd);
    if (length > 0 && sources[length] == '\n')
        sources[length] = ' ';
    return strstr(sources, " " ARCH_COUNTER_SOURCE " ") != NULL;
}

bool clock_counter_is_readable(void)
{
    return !ARCH_COUNTER_IS_OPTIONAL || lists_counter(SOURCES "available_clocksource");
}

/* A 32-bit ARM kernel withdraws this function if firmware left the CPUs' counters unaligned. */
static bool vdso_has_clock(void)
{
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    const ElfW(Ehdr) *header = (const void *)image;

    for (size_t i = 0; header && i < header->e_shnum; i++) {
        const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);

        if (sections[i].sh_type != SHT_DYNSYM)
            continue;

        const ElfW(Sym) *symbols = (const void *)(image + sections[i].sh_offset);
        const char *names = image + sections[sections[i].sh_link].sh_offset;

        for (size_t j = 0; j < sections[i].sh_size / sizeof(*symbols); j++) {
            if (strcmp(names + symbols[j].st_name, "__vdso_clock_gettime") == 0)
                return true;
        }
    }
    return false;
}

bool clock_counter_is_trusted(void)
{
    return lists_counter(SOURCES "current_clocksource") &&
           (!ARCH_COUNTER_IS_OPTIONAL || vdso_has_clock());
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

/* Adds two numbers below `modulus`, and counts in `*wraps` if the sum reaches it. */
static uint64_t add_modulo(uint64_t a, uint64_t b, uint64_t modulus, uint64_t *wraps)
{
    if (a < modulus - b)
        return a + b;
    ++*wraps;
    return a - (modulus - b);
}

/* For a `value` below `denominator`. Bit by bit if need be: 32-bit machines have no wide product.
 */
static uint64_t scale_fraction(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    uint64_t product;
    uint64_t quotient = 0;
    uint64_t remainder = 0;

    if (!__builtin_mul_overflow(value, numerator, &product))
        return product / denominator;
    for (uint32_t bit = 64; bit-- > 0;) {
        quotient *= 2;
        remainder = add_modulo(remainder, remainder, denominator, &quotient);
        if (numerator >> bit & 1U)
            remainder = add_modulo(remainder, value, denominator, &quotient);
    }
    return quotient;
}

uint64_t clock_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    uint64_t whole;

    if (denominator == 0 || __builtin_mul_overflow(value / denominator, numerator, &whole))
        return UINT64_MAX;

    const uint64_t part = scale_fraction(value % denominator, numerator, denominator);

    return __builtin_add_overflow(whole, part, &whole) ? UINT64_MAX : whole;
}
