#include "triggers/monitor/limiter.h"

#include "triggers/base/arithmetic.h"
#include "triggers/segments/timebase.h"

static bool take_from_burst(struct limiter *limiter, const struct rule *rule, uint64_t time_ns)
{
    const uint64_t owed_ns = minus_or_zero(limiter->repaid_at_ns, time_ns);

    if (owed_ns / rule->cooldown_ns + (owed_ns % rule->cooldown_ns != 0) >= rule->burst)
        return false;
    limiter->repaid_at_ns = plus_or_max(time_ns + owed_ns, rule->cooldown_ns);
    return true;
}

bool limiter_admit(struct limiter *limiter, const struct rule *rule, uint64_t time_ns,
                   uint64_t duration_ns)
{
    const bool is_much_worse = duration_ns > limiter->worst_ns &&
                               duration_ns - limiter->worst_ns >= limiter->worst_ns / 10;

    if (rule->cooldown_ns != 0 && !take_from_burst(limiter, rule, time_ns) && !is_much_worse)
        return false;
    if (duration_ns > limiter->worst_ns)
        limiter->worst_ns = duration_ns;
    return true;
}
