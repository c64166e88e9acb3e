/* The clock of the probes: the cycle counter where the kernel trusts it, else CLOCK_MONOTONIC. */
#ifndef TRACKER_COMMON_CLOCK_H
#define TRACKER_COMMON_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

enum clock_source {
    CLOCK_SOURCE_MONOTONIC, /* a tick is a nanosecond */
    CLOCK_SOURCE_COUNTER,
};

/* One moment on both clocks. */
struct clock_anchor {
    uint64_t ticks;
    uint64_t monotonic_ns;
};

/* If not, CLOCK_SOURCE_COUNTER must not be used at all. May read a file in /sys. */
bool clock_counter_is_readable(void);

/* Whether the kernel keeps its own time with the cycle counter. Reads a file in /sys. */
bool clock_counter_is_trusted(void);

/* The rest makes no system call where the vDSO serves clock_gettime(), and uses no floats. */
uint64_t clock_monotonic_ns(void);
uint64_t clock_ticks(enum clock_source source);
struct clock_anchor clock_anchor_now(enum clock_source source);

/* Ticks a second between two anchors; 0 if time did not advance. */
uint64_t clock_rate_hz(struct clock_anchor earlier, struct clock_anchor later);

/* value * numerator / denominator, rounded down; UINT64_MAX on overflow or division by 0. */
uint64_t clock_scale(uint64_t value, uint64_t numerator, uint64_t denominator);

#endif
