/* What the parts of the store share. Nothing outside this folder includes it. */
#ifndef TRIGGERS_STORE_INTERNAL_H
#define TRIGGERS_STORE_INTERNAL_H

#include "triggers/store/log_limit.h"
#include "triggers/store/store.h"

#define IDENTITY_DIGITS 16U

struct store {
    char *path;
    int fd;
    json_t *identities; /* a set: its keys are the identity_text() of saved incidents */

    FILE *log; /* lines not yet written, in memory; NULL if there are none */
    char *log_bytes;
    size_t log_size;
    uint64_t log_lines;
    struct log_limit log_limit;
    struct stats log_losses;     /* since store_open() */
    struct stats unsaved_losses; /* the part that stats.json lacks */

    totals_observer *observer; /* or NULL */
    void *observer_context;
};

struct text identity_text(uint64_t identity);

/* The identity_text() within a name that incident_name() made, else NULL. */
const char *incident_name_identity(const char *name);

/* Notes that the folder holds the incident of this name. */
void store_remember(struct store *store, const char *name);

void drafts_remove_orphans(struct store *store);

#endif
