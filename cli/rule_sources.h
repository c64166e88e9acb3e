/* Where the rules came from, so that they can be read again. */
#ifndef CLI_RULE_SOURCES_H
#define CLI_RULE_SOURCES_H

#include "triggers/rules/rules.h"

enum source_kind {
    SOURCE_FILE,      /* -r */
    SOURCE_THRESHOLD, /* -t */
    SOURCE_STREAM,    /* --stream */
};

struct rule_source;

/* Zeroed, it has none. */
struct rule_sources {
    struct rule_source *items;
    size_t count;
};

/* Adds what a file or an option says to `rules`. `text` must outlive the sources. */
int rule_sources_add(struct rule_sources *sources, enum source_kind kind, const char *text,
                     struct rule_set *rules, struct error *error);

/* Whether a file has changed since it was read, and has been left alone since the last call. */
bool rule_sources_changed(struct rule_sources *sources);

/* Fills the empty set `rules`. Returns 0, or a negative errno with `error` set. */
int rule_sources_reread(struct rule_sources *sources, struct rule_set *rules, struct error *error);

void rule_sources_free(struct rule_sources *sources);

#endif
