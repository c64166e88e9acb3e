/* The state of the process, in its private memory. */
#ifndef TRACKER_HOST_H
#define TRACKER_HOST_H

#include <stdbool.h>
#include <stdint.h>

#include "tracker/common/layout.h"

struct host {
    /*
     * NULL while the program is dormant. Never unmapped or moved, since gates point into it: a
     * forked child maps its own segment, or zeroes, at the same address.
     */
    struct segment_header *header;
    bool recording;
    bool marks_endings; /* the program calls the wrappers in probes/endings/ */
    bool is_ordinary;   /* the clock is the counter, and no thread has a stream ring */
    enum clock_source clock_source;
    uint64_t started_ticks; /* of this segment; what began earlier belongs to the parent */
    int32_t pid;

    /* What the program has set for each probe, at any time. */
    uint64_t own_thresholds_ns[MAX_PROBES];       /* 0: none */
    const struct callback *callbacks[MAX_PROBES]; /* NULL: none; one never changes or goes */
};

/* Written under the set-up lock, before any gate opens. */
extern struct host host __attribute__((visibility("hidden")));

HOT_INLINE uint64_t host_ticks(void)
{
    return likely(host.clock_source == CLOCK_SOURCE_COUNTER) ? arch_counter()
                                                             : clock_monotonic_ns();
}

/* For a loss that belongs to no thread. Realtime. */
static inline void host_count_loss(enum loss loss)
{
    add_relaxed(&host.header->losses[loss], 1);
}

#endif
