#include "tracker/common/policy.h"

#include "tracker/common/glob.h"

bool policy_is_valid(const struct policy *policy, size_t size)
{
    if (size <= sizeof(*policy) || policy->magic != SEGMENT_MAGIC ||
        policy->version != POLICY_VERSION || ((const char *)policy)[size - 1] != '\0' ||
        policy->entry_count > (size - sizeof(*policy)) / sizeof(policy->entries[0]))
        return false;
    for (uint32_t i = 0; i < policy->entry_count; i++) {
        if (policy->entries[i].glob_offset >= size)
            return false;
    }
    return true;
}

/* The lowest threshold of the rules that match, or UINT64_MAX. */
static uint64_t lowest_threshold_ns(const struct policy *policy, const char *name)
{
    uint64_t lowest_ns = UINT64_MAX;

    for (uint32_t i = 0; policy && i < policy->entry_count; i++) {
        const struct policy_entry *entry = &policy->entries[i];

        if (entry->threshold_ns < lowest_ns &&
            glob_match((const char *)policy + entry->glob_offset, name))
            lowest_ns = entry->threshold_ns;
    }
    return lowest_ns;
}

void policy_apply(const struct policy *policy, enum clock_source source, const char *name,
                  struct segment_probe *probe)
{
    uint64_t threshold = lowest_threshold_ns(policy, name);
    const bool matched = policy && threshold != UINT64_MAX;

    if (matched && source == CLOCK_SOURCE_COUNTER)
        threshold = clock_scale(threshold, policy->counter_hz, NS_PER_S);
    store_relaxed(&probe->threshold_ticks, threshold);
    store_release(&probe->on, matched || !(probe->flags & SEGMENT_PROBE_FAMILY));
    store_relaxed(&probe->policy_stamp, policy ? policy->stamp : 0);
}
