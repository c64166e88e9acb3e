/* A probe's value on the monitor's side, whatever machine it came from. */
#ifndef TRIGGERS_BASE_VALUE_H
#define TRIGGERS_BASE_VALUE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "triggers/base/text.h"

#define MAX_VALUES 4U

/* The first six have the numbers of enum slowtrap_type. */
enum value_type {
    VALUE_NONE,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_DOUBLE,
    VALUE_POINTER,
    VALUE_FLOAT,
    VALUE_X87,  /* long double of x86: the mantissa in `low`, sign and exponent in `high` */
    VALUE_QUAD, /* IEEE binary128, the long double of aarch64 */
};

struct value {
    enum value_type type;
    uint64_t low; /* the exact bits */
    uint64_t high;
};

/* The shortest text that reads back as the same value: "1e300", "0.1", "-inf", "0x7f00". */
struct text value_text(const struct value *value);

/*
 * A new JSON value: a number where one round-trips, else a string (NaN, infinities, pointers, long
 * doubles, integers beyond 2^53).
 */
json_t *value_json(const struct value *value);
bool value_is_json_number(const struct value *value);

/* A VALUE_FLOAT or VALUE_DOUBLE, exactly. */
double value_as_double(const struct value *value);

#endif
