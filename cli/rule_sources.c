/*
 * A change is found by stat() on the path. Unlike inotify, that sees a write, an editor's rename
 * and the swap of any link on the way alike.
 */
#include "cli/rule_sources.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "triggers/base/memory.h"

struct rule_source {
    enum source_kind kind;
    const char *text;
    struct stat when_read, last_seen; /* zeros if the file was missing */
};

static struct stat look_at(const struct rule_source *source)
{
    struct stat status;

    if (source->kind != SOURCE_FILE || stat(source->text, &status) != 0)
        return (struct stat){0};
    return status;
}

static bool is_stream(const struct stat *status)
{
    return status->st_mode != 0 && !S_ISREG(status->st_mode);
}

static bool are_alike(const struct stat *a, const struct stat *b)
{
    if (is_stream(a) && is_stream(b))
        return true;
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static int read_source(const struct rule_source *source, struct rule_set *rules,
                       struct error *error)
{
    if (source->kind == SOURCE_STREAM)
        return rules_add_stream(rules, source->text, error);
    return source->kind == SOURCE_FILE ? rules_load(rules, source->text, error)
                                       : rules_add_threshold(rules, source->text, error);
}

int rule_sources_add(struct rule_sources *sources, enum source_kind kind, const char *text,
                     struct rule_set *rules, struct error *error)
{
    struct rule_source source = {.kind = kind, .text = text};

    source.when_read = source.last_seen = look_at(&source);
    sources->items = must_realloc(sources->items, sources->count + 1, sizeof(source));
    sources->items[sources->count++] = source;
    return read_source(&source, rules, error);
}

bool rule_sources_changed(struct rule_sources *sources)
{
    bool has_changed = false;
    bool is_settled = true;

    for (size_t i = 0; i < sources->count; i++) {
        struct rule_source *source = &sources->items[i];
        const struct stat now = look_at(source);

        has_changed |= !are_alike(&now, &source->when_read);
        is_settled &= are_alike(&now, &source->last_seen);
        source->last_seen = now;
    }
    return has_changed && is_settled;
}

int rule_sources_reread(struct rule_sources *sources, struct rule_set *rules, struct error *error)
{
    int result = 0;

    for (size_t i = 0; i < sources->count; i++) {
        struct rule_source *source = &sources->items[i];

        source->when_read = look_at(source);
        if (result == 0 && is_stream(&source->when_read))
            result = error_set(error, ESPIPE, "%s is not a regular file, so it is read only once",
                               source->text);
        if (result == 0)
            result = read_source(source, rules, error);
    }
    if (result < 0)
        rules_free(rules);
    return result;
}

void rule_sources_free(struct rule_sources *sources)
{
    free(sources->items);
    *sources = (struct rule_sources){0};
}
