/* Gives every rule of a set a name of its own. */
#ifndef TRIGGERS_RULES_NAMES_H
#define TRIGGERS_RULES_NAMES_H

#include "triggers/rules/rules.h"

/*
 * Names the unnamed rules after their globs. Returns 0, or a negative errno if two rules were
 * given one name; then the set is unchanged.
 */
int names_assign(struct rule_set *set, struct error *error);

#endif
