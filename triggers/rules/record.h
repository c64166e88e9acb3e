/* The top-level "record" object: what is recorded, whatever the rules say. */
#ifndef TRIGGERS_RULES_RECORD_H
#define TRIGGERS_RULES_RECORD_H

#include <jansson.h>
#include <stdio.h>

#include "triggers/base/error.h"

/*
 * Replaces `*record`, which may be NULL, with a new object that also has the keys of `value`,
 * checked and in their one spelling. Lists add up; of other values the later one holds. Returns 0,
 * or a negative errno and leaves `*record` as it was.
 */
int record_read(json_t **record, json_t *value, struct error *error);

/* Prints a sentence for each key. */
void record_explain(FILE *out, const json_t *record);

#endif
