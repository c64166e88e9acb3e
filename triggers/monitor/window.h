/* Finds the breach that is the `count`th of its rule `within` a time. */
#ifndef TRIGGERS_MONITOR_WINDOW_H
#define TRIGGERS_MONITOR_WINDOW_H

#include "triggers/rules/rules.h"

/* Starts out zeroed. */
struct window {
    uint64_t *times_ns; /* of breaches that are not used up, in rising order */
    size_t count;
    size_t capacity;
};

/*
 * Counts a breach, and returns whether it completes the rule's count, which uses those breaches up.
 * Threads are read in turn, so breaches may come out of order.
 */
bool window_completes(struct window *window, const struct rule *rule, uint64_t time_ns);

void window_free(struct window *window);

#endif
