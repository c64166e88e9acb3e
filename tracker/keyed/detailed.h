/*
 * Operations with a key of bytes, an outcome or stages. All of it is realtime, and needs the table
 * to be built.
 */
#ifndef TRACKER_KEYED_DETAILED_H
#define TRACKER_KEYED_DETAILED_H

#include "tracker/keyed/table.h"

struct any_key {
    uint32_t probe_index;
    uint32_t size;             /* in bytes; 0 if `words[0]` is an ID */
    uint64_t words[KEY_WORDS]; /* padded with zeroes */
};

/* For a key of bytes only. */
void detailed_begin(struct thread *thread, const struct any_key *key, uint32_t shape,
                    const uint64_t *values, uintptr_t caller_pc);

/* Returns whether the operation breached. `remark` is 0 or holds an outcome. */
bool detailed_end(struct thread *thread, const struct any_key *key, uint64_t remark,
                  uint64_t now_ticks, uintptr_t caller_pc);

/* These two return whether the operation was open. */
bool detailed_cancel(struct thread *thread, const struct any_key *key);
bool detailed_stage(struct thread *thread, const struct any_key *key, const char *name);

#endif
