/*
 * Raffaello Giulietti's Schubfach method. The reals that round to a number form an interval. Scaled
 * by the right power of ten, it holds at least one integer and at most one multiple of ten, and the
 * answer is that multiple or else the nearest integer. Debian's libraries for this are C++.
 */
#include "triggers/base/decimal.h"

#include <float.h>
#include <stdbool.h>
#include <stddef.h>

#define LEAST_POWER (-292)
#define MOST_POWER 324
#define WORDS 20U /* 2^(64 * 19) / 10^292 still has over 128 bits, and 10^324 * 2^128 fits */

/* 32-bit machines have no integer this wide. */
struct wide {
    uint64_t high, low;
};

static struct wide multiply(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    return (struct wide){__extension__(uint64_t)((unsigned __int128)a * b >> 64U), a * b};
#else
    const uint64_t lower = (a >> 32U) * (uint32_t)b + ((a & UINT32_MAX) * (uint32_t)b >> 32U);
    const uint64_t upper = (b >> 32U) * (uint32_t)a + (uint32_t)lower;

    return (struct wide){(a >> 32U) * (b >> 32U) + (lower >> 32U) + (upper >> 32U), a * b};
#endif
}

static struct wide add(struct wide a, uint64_t b)
{
    return (struct wide){a.high + (a.low + b < b), a.low + b};
}

/* Both work on a long integer, lowest word first. This one returns whether something remained. */
static bool divide_by_ten(uint64_t words[WORDS])
{
    uint64_t rest = 0;

    for (size_t i = WORDS; i-- > 0;) {
        const uint64_t upper = rest << 32U | words[i] >> 32U;
        const uint64_t lower = upper % 10 << 32U | (uint32_t)words[i];

        words[i] = upper / 10 << 32U | lower / 10;
        rest = lower % 10;
    }
    return rest != 0;
}

static void multiply_by_ten(uint64_t words[WORDS])
{
    struct wide product = {0, 0};

    for (size_t i = 0; i < WORDS; i++) {
        product = add(multiply(words[i], 10), product.high);
        words[i] = product.low;
    }
}

static uint64_t shifted_up(const uint64_t *word, unsigned shift)
{
    return word[0] << shift | word[-1] >> 1U >> (63 - shift);
}

/* The leading 128 bits of ten to the `power`, rounded up. */
static struct wide compute_power(int power)
{
    uint64_t words[WORDS] = {0};
    bool is_inexact = false;
    size_t top = WORDS - 1;

    words[power < 0 ? WORDS - 1 : 2] = 1;
    for (int i = 0; i < power; i++)
        multiply_by_ten(words);
    for (int i = 0; i > power; i--)
        is_inexact |= divide_by_ten(words);
    while (words[top] == 0)
        top--;

    const unsigned shift = (unsigned)__builtin_clzll(words[top]);

    is_inexact |= words[top - 2] << shift != 0;
    for (size_t i = 0; i < top - 2; i++)
        is_inexact |= words[i] != 0;
    return add((struct wide){shifted_up(&words[top], shift), shifted_up(&words[top - 1], shift)},
               is_inexact);
}

/* Threads may race to fill an entry: they store the same, and the high half last. */
static struct wide power_of_ten(int power)
{
    static uint64_t known[MOST_POWER - LEAST_POWER + 1][2];
    uint64_t *halves = known[power - LEAST_POWER];
    const uint64_t high = __atomic_load_n(&halves[1], __ATOMIC_ACQUIRE);

    if (high != 0)
        return (struct wide){high, __atomic_load_n(&halves[0], __ATOMIC_RELAXED)};

    const struct wide bits = compute_power(power);

    __atomic_store_n(&halves[0], bits.low, __ATOMIC_RELAXED);
    __atomic_store_n(&halves[1], bits.high, __ATOMIC_RELEASE);
    return bits;
}

/* The product's whole part, made odd if it has a fraction, so that comparisons stay exact. */
static uint64_t scale(struct wide power, uint64_t number)
{
    const struct wide product = add(multiply(power.high, number), multiply(power.low, number).high);

    return product.high | (product.low > 1);
}

/* All three are in quarters. The bounds belong to the interval. */
static uint64_t choose(uint64_t low, uint64_t middle, uint64_t high)
{
    const uint64_t below = middle / 4;
    const uint64_t tens = below / 10 * 10;

    if (tens != 0 && (4 * tens >= low) != (4 * (tens + 10) <= high))
        return 4 * tens >= low ? tens : tens + 10;
    if ((4 * below >= low) != (4 * (below + 1) <= high))
        return 4 * below >= low ? below : below + 1;
    return below + (middle % 4 > 2 || (middle % 4 == 2 && below % 2 == 1));
}

/* `least_exponent` is that of the last bit of a subnormal number. */
static struct decimal shortest(uint64_t magnitude, unsigned fraction_bits, int least_exponent)
{
    if (magnitude == 0)
        return (struct decimal){0, 0};

    const uint64_t fraction = magnitude & ((UINT64_C(1) << fraction_bits) - 1);
    const int biased = (int)(magnitude >> fraction_bits);
    const uint64_t quarters = 4 * (fraction | (uint64_t)(biased != 0) << fraction_bits);
    const int binary = least_exponent + (biased != 0 ? biased - 1 : 0);
    const bool is_lopsided = fraction == 0 && biased > 1; /* the number below is nearer */
    const uint64_t is_open = fraction % 2;                /* ties go to the even neighbour */

    /* The constants are log10(2), log10(4/3) and log2(10) in fixed point. */
    const int exponent = (binary * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    const int shift = binary + ((-exponent * 1741647) >> 19) + 1;
    const struct wide power = power_of_ten(-exponent);
    struct decimal decimal = {choose(scale(power, (quarters - 2 + is_lopsided) << shift) + is_open,
                                     scale(power, quarters << shift),
                                     scale(power, (quarters + 2) << shift) - is_open),
                              exponent};

    for (; decimal.digits % 10000 == 0; decimal.exponent += 4)
        decimal.digits /= 10000;
    for (; decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    return decimal;
}

struct decimal decimal_of_double(uint64_t bits)
{
    return shortest(bits & INT64_MAX, DBL_MANT_DIG - 1, DBL_MIN_EXP - DBL_MANT_DIG);
}

struct decimal decimal_of_float(uint32_t bits)
{
    return shortest(bits & INT32_MAX, FLT_MANT_DIG - 1, FLT_MIN_EXP - FLT_MANT_DIG);
}
