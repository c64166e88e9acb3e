/* Decides which of a rule's breaches become incidents: its burst, its cooldown, and the worst. */
#ifndef TRIGGERS_MONITOR_LIMITER_H
#define TRIGGERS_MONITOR_LIMITER_H

#include "triggers/rules/rules.h"

/* Starts out zeroed. */
struct limiter {
    uint64_t repaid_at_ns; /* when the whole burst will have been earned back */
    uint64_t worst_ns;
};

/* `time_ns` is that of the breach, so a late monitor decides as a prompt one would. */
bool limiter_admit(struct limiter *limiter, const struct rule *rule, uint64_t time_ns,
                   uint64_t duration_ns);

#endif
