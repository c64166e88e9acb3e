/*
 * Any integer or floating value in one form, so that values of different types compare exactly.
 * Only integer instructions are used, so no floating-point flag changes. Realtime.
 */
#ifndef TRACKER_COMMON_NUMBER_H
#define TRACKER_COMMON_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Bits, so that a test can name several. */
enum number_class {
    NUMBER_ZERO = 1,
    NUMBER_SUBNORMAL = 2, /* in the type that it came from */
    NUMBER_NORMAL = 4,
    NUMBER_INFINITE = 8,
    NUMBER_NAN = 16,
};

/* Bits too. */
enum number_order {
    NUMBER_LESS = 1,
    NUMBER_EQUAL = 2,
    NUMBER_GREATER = 4,
    NUMBER_UNORDERED = 8,
};

struct number {
    uint64_t high; /* the digits, with the first 1 in the top bit */
    uint64_t low;
    int32_t exponent; /* of that bit; the least for zero, and the greatest for infinity */
    uint16_t kind;    /* enum number_class */
    uint16_t is_negative;
};

struct number number_from_integer(uint64_t magnitude, bool is_negative);
struct number number_from_float(uint32_t bits);
struct number number_from_double(uint64_t bits);
/* `digits` is the machine's LDBL_MANT_DIG. */
struct number number_from_long_double(const uint64_t words[2], uint32_t digits);

/* How `a` stands to `b`. */
enum number_order number_compare(const struct number *a, const struct number *b);

#endif
