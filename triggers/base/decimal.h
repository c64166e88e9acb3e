/* Floating-point numbers in their fewest decimal digits. */
#ifndef TRIGGERS_BASE_DECIMAL_H
#define TRIGGERS_BASE_DECIMAL_H

#include <stdint.h>

/* `digits` times ten to `exponent`. The digits do not end in a zero, unless they are just that. */
struct decimal {
    uint64_t digits;
    int exponent;
};

/*
 * Of the shortest decimals that read back as a finite number's magnitude, the nearest. They take
 * the number's bits.
 */
struct decimal decimal_of_double(uint64_t bits);
struct decimal decimal_of_float(uint32_t bits);

#define MAX_INTEGER_DIGITS 20U

/* Writes a number's digits so that they end just before `end`. Returns where they start. */
static inline char *decimal_write(char *end, uint64_t number)
{
    for (; number >= 100; number /= 100) {
        const unsigned pair = (unsigned)(number % 100);

        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + number % 10);
    if (number >= 10)
        *--end = (char)('0' + number / 10);
    return end;
}

#endif
