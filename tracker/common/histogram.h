/*
 * Log-linear buckets: 32 to each power of two, so a bucket's middle is within 1.6% of all that it
 * holds. Values below 64 have a bucket each. The host bins ticks, the monitor nanoseconds.
 */
#ifndef TRACKER_COMMON_HISTOGRAM_H
#define TRACKER_COMMON_HISTOGRAM_H

#include <stdint.h>

#define HISTOGRAM_COLUMN_BITS 5U
#define HISTOGRAM_COLUMNS (1U << HISTOGRAM_COLUMN_BITS)
#define HISTOGRAM_ROWS 44U
#define HISTOGRAM_BUCKETS (HISTOGRAM_ROWS * HISTOGRAM_COLUMNS)
/* 15 hours of a 5 GHz counter. Larger values share the last bucket. */
#define HISTOGRAM_MAX_VALUE ((UINT64_C(1) << (HISTOGRAM_ROWS + HISTOGRAM_COLUMN_BITS - 1)) - 1)

static inline uint64_t histogram_capped(uint64_t value)
{
    return value < HISTOGRAM_MAX_VALUE ? value : HISTOGRAM_MAX_VALUE;
}

/* `value` is at most HISTOGRAM_MAX_VALUE. */
static inline uint32_t histogram_bucket(uint64_t value)
{
    const uint32_t top_bit = 63U - (uint32_t)__builtin_clzll(value | HISTOGRAM_COLUMNS);
    const uint32_t shift = top_bit - HISTOGRAM_COLUMN_BITS;

    return (shift << HISTOGRAM_COLUMN_BITS) + (uint32_t)(value >> shift);
}

/* The least value of a bucket; for HISTOGRAM_BUCKETS, one more than the greatest of the last. */
static inline uint64_t histogram_bucket_start(uint32_t bucket)
{
    const uint32_t row = bucket >> HISTOGRAM_COLUMN_BITS;
    const uint64_t column = bucket & (HISTOGRAM_COLUMNS - 1);

    return row == 0 ? column : (HISTOGRAM_COLUMNS + column) << (row - 1);
}

#endif
