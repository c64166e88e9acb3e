/*
 * Counts a thread's calls of a probe. Only that thread and its signal handlers write a tally, so
 * nothing here bounces between cores. A histogram gets its rows of 32 buckets as it needs them.
 */
#ifndef TRACKER_RECORD_TALLY_H
#define TRACKER_RECORD_TALLY_H

#include "tracker/thread.h"

/* Counts a call that is a new maximum, or whose row is still missing. */
void tally_add_slowly(struct thread *thread, struct tally *tally, uint64_t duration_ticks);

/* Counts the call and returns true, or returns false to ask for tally_add_slowly(). */
HOT_INLINE bool tally_add_quickly(struct thread_area *area, const struct tally *tally,
                                  uint64_t duration_ticks)
{
    if (unlikely(duration_ticks > load_relaxed(&tally->max_ticks) ||
                 duration_ticks > HISTOGRAM_MAX_VALUE))
        return false;

    const uint32_t bucket = histogram_bucket(duration_ticks);
    const uint32_t row = load_relaxed(&tally->rows[bucket / HISTOGRAM_COLUMNS]);

    if (unlikely(row == 0))
        return false;
    arch_local_increment(&area->rows[row % HISTOGRAM_ROW_POOL][bucket % HISTOGRAM_COLUMNS]);
    return true;
}

#endif
