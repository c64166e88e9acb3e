/* Where the rules came from, so that they can be read again. */
#ifndef CLI_RULE_SOURCES_H
#define CLI_RULE_SOURCES_H

#include "triggers/rules/rules.h"

struct rule_source;

/* Zeroed, it has none. */
struct rule_sources {
    struct rule_source *items;
    size_t count;
};

/* Adds the rules of a file, or of a `-t` option, to `rules`. `text` must outlive the sources. */
int rule_sources_add(struct rule_sources *sources, bool is_file, const char *text,
                     struct rule_set *rules, struct error *error);

/* Whether a file has changed since it was read, and has been left alone since the last call. */
bool rule_sources_changed(struct rule_sources *sources);

/* Fills the empty set `rules`. Returns 0, or a negative errno with `error` set. */
int rule_sources_reread(struct rule_sources *sources, struct rule_set *rules, struct error *error);

void rule_sources_free(struct rule_sources *sources);

#endif
