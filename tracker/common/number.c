#include "tracker/common/number.h"

#define X87_DIGITS 64U
#define QUAD_DIGITS 113U

/* A floating value, taken apart. */
struct parts {
    bool is_negative;
    uint32_t exponent; /* biased */
    uint32_t exponent_bits;
    uint64_t high; /* the fraction, starting just below the top bit */
    uint64_t low;
};

/* `exponent` is that of the top bit of `high`. */
static struct number normalize(uint64_t high, uint64_t low, int32_t exponent, bool is_negative)
{
    if (high == 0 && low == 0)
        return (struct number){.exponent = INT32_MIN, .kind = NUMBER_ZERO};
    if (high == 0) {
        high = low;
        low = 0;
        exponent -= 64;
    }

    const int shift = __builtin_clzll(high);

    return (struct number){
        .high = high << shift | (shift != 0 ? low >> (64 - shift) : 0),
        .low = low << shift,
        .exponent = exponent - shift,
        .kind = NUMBER_NORMAL,
        .is_negative = is_negative,
    };
}

static struct number from_parts(struct parts parts)
{
    const uint32_t top = (1U << parts.exponent_bits) - 1;
    const int32_t bias = (int32_t)(top / 2);

    if (parts.exponent == top)
        return (struct number){
            .exponent = INT32_MAX,
            .kind = (parts.high | parts.low) != 0 ? NUMBER_NAN : NUMBER_INFINITE,
            .is_negative = parts.is_negative,
        };
    if (parts.exponent != 0)
        return normalize(parts.high | UINT64_C(1) << 63, parts.low, (int32_t)parts.exponent - bias,
                         parts.is_negative);

    struct number number = normalize(parts.high, parts.low, 1 - bias, parts.is_negative);

    if (number.kind != NUMBER_ZERO)
        number.kind = NUMBER_SUBNORMAL;
    return number;
}

struct number number_from_integer(uint64_t magnitude, bool is_negative)
{
    return normalize(magnitude, 0, 63, is_negative);
}

struct number number_from_float(uint32_t bits)
{
    return from_parts(
        (struct parts){bits >> 31, bits >> 23 & 0xffU, 8, (uint64_t)bits << 41 >> 1, 0});
}

struct number number_from_double(uint64_t bits)
{
    return from_parts(
        (struct parts){bits >> 63, (uint32_t)(bits >> 52) & 0x7ffU, 11, bits << 12 >> 1, 0});
}

struct number number_from_long_double(const uint64_t words[2], uint32_t digits)
{
    if (digits == X87_DIGITS)
        return from_parts((struct parts){words[1] >> 15 & 1U, (uint32_t)words[1] & 0x7fffU, 15,
                                         words[0] << 1 >> 1, 0});
    if (digits == QUAD_DIGITS)
        return from_parts((struct parts){words[1] >> 63, (uint32_t)(words[1] >> 48) & 0x7fffU, 15,
                                         words[1] << 16 >> 1 | words[0] >> 49, words[0] << 15});
    return number_from_double(words[0]);
}

static bool has_greater_magnitude(const struct number *a, const struct number *b)
{
    if (a->exponent != b->exponent)
        return a->exponent > b->exponent;
    return a->high != b->high ? a->high > b->high : a->low > b->low;
}

enum number_order number_compare(const struct number *a, const struct number *b)
{
    if (a->kind == NUMBER_NAN || b->kind == NUMBER_NAN)
        return NUMBER_UNORDERED;
    if (a->is_negative != b->is_negative)
        return a->is_negative ? NUMBER_LESS : NUMBER_GREATER;
    if (has_greater_magnitude(a, b))
        return a->is_negative ? NUMBER_LESS : NUMBER_GREATER;
    if (has_greater_magnitude(b, a))
        return a->is_negative ? NUMBER_GREATER : NUMBER_LESS;
    return NUMBER_EQUAL;
}
