/* One rule to and from its JSON object. */
#ifndef TRIGGERS_RULES_KEYS_H
#define TRIGGERS_RULES_KEYS_H

#include <jansson.h>

#include "triggers/rules/rules.h"

/*
 * Fills in all of `rule`, except that the name is NULL if `object` gives none. Returns 0, or a
 * negative errno and a message that does not say which rule; then nothing is left to free.
 */
int rule_read(struct rule *rule, json_t *object, struct error *error);

/* A new object with every key that has a value, defaults included. */
json_t *rule_json(const struct rule *rule);

void rule_free(struct rule *rule);

#endif
