/* JSON that people wrote by hand. jansson reads it; this explains what jansson refuses. */
#ifndef TRIGGERS_RULES_SYNTAX_H
#define TRIGGERS_RULES_SYNTAX_H

#include <jansson.h>
#include <stddef.h>

#include "triggers/base/error.h"

#define RULE_EXAMPLE "{\"probe\": \"libm.*\", \"threshold\": \"1us\"}"
#define RULES_EXAMPLE "{\"rules\": [" RULE_EXAMPLE "]}"

/*
 * Returns a new value, or NULL and the line, the cause and the cure. Numbers are all reals, but
 * integers of 16 to 20 digits become strings, so that none is rounded.
 */
json_t *syntax_parse(const void *bytes, size_t size, struct error *error);

#endif
