/*
 * Counts a thread's calls of a probe. Only that thread and its signal handlers write a tally, so
 * nothing here bounces between cores. A histogram gets its rows of 32 buckets as it needs them.
 */
#ifndef TRACKER_RECORD_TALLY_H
#define TRACKER_RECORD_TALLY_H

#include "tracker/thread.h"

/* Counts a call that is a new maximum, or whose row is still missing. */
void tally_add_slowly(struct thread *thread, struct tally *tally, uint64_t duration_ticks);

/* The bucket to increment, or NULL to ask for tally_add_slowly(). */
HOT_INLINE uint64_t *tally_bucket(struct thread_area *area, const struct tally *tally,
                                  uint64_t duration_ticks)
{
    if (unlikely(duration_ticks > HISTOGRAM_MAX_VALUE) ||
        unlikely(duration_ticks > load_relaxed(&tally->max_ticks)))
        return NULL;

    const size_t bucket = histogram_bucket(duration_ticks);
    const size_t row = load_relaxed(&tally->rows[bucket / HISTOGRAM_COLUMNS]) % HISTOGRAM_ROW_POOL;

    return likely(row != 0) ? &area->rows[row][bucket % HISTOGRAM_COLUMNS] : NULL;
}

#endif
