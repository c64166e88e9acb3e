/* The keys `command` and `command_timeout`. The first two are a row's functions; see keys.c. */
#ifndef TRIGGERS_RULES_COMMAND_KEYS_H
#define TRIGGERS_RULES_COMMAND_KEYS_H

#include "triggers/rules/rules.h"

int command_key_read(void *field, json_t *value, struct error *error);
json_t *command_key_write(const void *field);

/* Checks that the keys and the action go together, and fills in the default. */
int command_keys_settle(struct rule *rule, struct error *error);

#endif
