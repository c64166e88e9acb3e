/* A number that a rule compares values with. */
#ifndef TRIGGERS_RULES_CONSTANT_H
#define TRIGGERS_RULES_CONSTANT_H

#include <jansson.h>

#include "tracker/common/number.h"
#include "triggers/base/error.h"

/*
 * Reads a JSON number, or a string with what JSON cannot hold: a 64-bit integer, a hexadecimal one,
 * an infinity or a long double. Returns a new value that reads back the same, or NULL and a
 * message.
 */
json_t *constant_read(const json_t *value, struct number *number, struct error *error);

/* A new JSON number, which is written without a fraction if it has none. */
json_t *constant_json(double real);

#endif
