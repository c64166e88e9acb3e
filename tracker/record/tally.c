#include "tracker/record/tally.h"

/* Returns the row's index in the pool, or 0 if the pool is spent. */
static uint32_t find_row(struct thread_area *area, uint16_t *place)
{
    uint16_t row = load_relaxed(place);

    if (row != 0 || load_relaxed(&area->rows_used) >= HISTOGRAM_ROW_POOL - 1)
        return row;

    const uint32_t fresh = add_relaxed(&area->rows_used, 1) + 1;

    /* A signal handler may have taken the last row, or given this place one, meanwhile. */
    if (fresh >= HISTOGRAM_ROW_POOL)
        return load_relaxed(place);
    return compare_and_swap(place, &row, (uint16_t)fresh) ? fresh : row;
}

static void bin(struct thread *thread, struct tally *tally, uint64_t duration_ticks)
{
    const uint32_t bucket = histogram_bucket(histogram_capped(duration_ticks));
    const uint32_t row = find_row(thread->area, &tally->rows[bucket / HISTOGRAM_COLUMNS]);

    if (row != 0) {
        arch_local_increment(
            &thread->area->rows[row % HISTOGRAM_ROW_POOL][bucket % HISTOGRAM_COLUMNS]);
    } else {
        arch_local_increment(&tally->unbinned);
        thread_count_loss(thread, LOSS_HISTOGRAM);
    }
}

void tally_add_slowly(struct thread *thread, struct tally *tally, uint64_t duration_ticks)
{
    uint64_t max_ticks = load_relaxed(&tally->max_ticks);
    uint64_t held;

    /* So a difference that is negative is always above the maximum, and never counted quickly. */
    if (duration_ticks > INT64_MAX)
        duration_ticks = INT64_MAX;
    while (duration_ticks > max_ticks &&
           !compare_and_swap(&tally->max_ticks, &max_ticks, duration_ticks))
        ;
    do
        held = load_relaxed(&tally->held);
    while (!arch_local_replace(&tally->held, held, histogram_capped(duration_ticks) + 1));
    fence_release(); /* as in tally_add_quickly() */
    if (held != 0)
        bin(thread, tally, held - 1);
}
