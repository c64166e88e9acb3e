/* A rule's "when". A condition is a file when_NAME.c, and a row of `conditions` in when.c. */
#ifndef TRIGGERS_RULES_WHEN_H
#define TRIGGERS_RULES_WHEN_H

#include <jansson.h>
#include <stdio.h>

#include "tracker/common/clauses.h"
#include "triggers/base/error.h"

/* All zeros is no condition. */
struct when {
    json_t *json;       /* each condition as its `read` returned it */
    struct test *tests; /* what hosts can judge of them; see tracker/common/conditions.h */
    uint32_t test_count;
};

struct condition {
    /*
     * Adds the condition's tests, if it has any, and returns a new value that reads back the same.
     * Or returns NULL, and a message that goes on from the condition's name.
     */
    json_t *(*read)(struct when *when, json_t *value, struct error *error);
    /* A text to free(), which goes on from "It counts only if". */
    char *(*explain)(const json_t *value);
};

extern const struct condition process_condition, thread_condition, inside_condition,
    values_condition;

/* Returns 0, or a negative errno and a message that goes on from "when". Free it either way. */
int when_read(struct when *when, json_t *object, struct error *error);

/* Appends a test with this text, and returns it. */
struct test *when_add_test(struct when *when, enum test_kind kind, const char *text);

/* Appends a group of tests of which one must pass. */
void when_add_globs(struct when *when, enum test_kind kind, const json_t *globs);

bool when_has_test(const struct when *when, enum test_kind kind);

/* Prints an indented sentence for each condition. */
void when_explain(FILE *out, const struct when *when);

void when_free(struct when *when);

#endif
