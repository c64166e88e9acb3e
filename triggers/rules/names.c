#include "triggers/rules/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "triggers/base/memory.h"
#include "triggers/rules/words.h"

/* The globs joined by commas, cut between characters so that `suffix` fits after them. */
static char *make_name(const struct rule *rule, const char *suffix)
{
    char joined[RULE_MAX_NAME_BYTES + 2] = "";
    size_t length = 0;

    for (size_t i = 0; i < rule->probe_count; i++) {
        snprintf(joined + length, sizeof(joined) - length, "%s%s", i > 0 ? "," : "",
                 rule->probes[i]);
        length = strlen(joined);
    }
    while (length + strlen(suffix) > RULE_MAX_NAME_BYTES || (joined[length] & 0xc0) == 0x80)
        length--;

    char *cut = must_format("%.*s%s", (int)length, joined, suffix);
    char *name = words_trim(cut);
    free(cut);
    return name;
}

/* A name that is taken gets the rule's number, which also tells the user which rule is meant. */
static char *make_free_name(const struct rule *rule, size_t number, const json_t *taken)
{
    char *name = make_name(rule, "");

    while (json_object_get(taken, name)) {
        char suffix[24];
        snprintf(suffix, sizeof(suffix), "-%zu", number++);
        free(name);
        name = make_name(rule, suffix);
    }
    return name;
}

static int take_given_names(const struct rule_set *set, json_t *taken, struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct rule *rule = &set->rules[i];
        if (rule->unnamed)
            continue;
        if (json_object_get(taken, rule->name))
            return error_set(error, EEXIST, "two rules have the name \"%s\"; rename one of them",
                             rule->name);
        json_object_set_new(taken, rule->name, json_true());
    }
    return 0;
}

int names_assign(struct rule_set *set, struct error *error)
{
    json_t *taken = json_object();
    const int result = take_given_names(set, taken, error);

    for (size_t i = 0; i < set->count && result == 0; i++) {
        struct rule *rule = &set->rules[i];
        if (!rule->unnamed)
            continue;
        free(rule->name);
        rule->name = make_free_name(rule, i + 1, taken);
        json_object_set_new(taken, rule->name, json_true());
    }
    json_decref(taken);
    return result;
}
