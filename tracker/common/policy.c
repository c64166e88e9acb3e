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

/* The matching entry with the lowest threshold, or NULL. */
static const struct policy_entry *strictest_match(const struct policy *policy, const char *name)
{
    const struct policy_entry *strictest = NULL;

    for (uint32_t i = 0; policy && i < policy->entry_count; i++) {
        const struct policy_entry *entry = &policy->entries[i];

        if ((!strictest || entry->threshold_ns < strictest->threshold_ns) &&
            glob_match((const char *)policy + entry->glob_offset, name))
            strictest = entry;
    }
    return strictest;
}

bool policy_streams(const struct policy *policy, const char *name)
{
    for (uint32_t i = 0; policy && i < policy->entry_count; i++) {
        const struct policy_entry *entry = &policy->entries[i];

        if (entry->streams &&
            (!name || glob_match((const char *)policy + entry->glob_offset, name)))
            return true;
    }
    return false;
}

static uint64_t lower_threshold(const struct segment_probe *probe)
{
    const uint64_t rule_ticks = load_relaxed(&probe->rule_threshold_ticks);
    const uint64_t own_ticks = load_relaxed(&probe->own_threshold_ticks);

    return own_ticks != 0 && own_ticks < rule_ticks ? own_ticks : rule_ticks;
}

/* Whoever stores last looks again. The tries are few, so that neither side can hold the other. */
void policy_settle(struct segment_probe *probe)
{
    for (uint32_t tries = 0; tries < 8; tries++) {
        atomic_thread_fence(memory_order_seq_cst);

        const uint64_t ticks = lower_threshold(probe);

        if (load_relaxed(&probe->threshold_ticks) == ticks)
            return;
        store_relaxed(&probe->threshold_ticks, ticks);
    }
}

bool policy_names(const struct policy *policy, const char *name)
{
    for (uint32_t i = 0; policy && i < policy->entry_count; i++) {
        if (glob_match((const char *)policy + policy->entries[i].glob_offset, name))
            return true;
    }
    return false;
}

void policy_apply(const struct policy *policy, enum clock_source source, const char *name,
                  struct segment_probe *probe)
{
    const struct policy_entry *match = strictest_match(policy, name);
    uint64_t threshold = match ? match->threshold_ns : UINT64_MAX;

    if (threshold != UINT64_MAX && source == CLOCK_SOURCE_COUNTER)
        threshold = clock_scale(threshold, policy->counter_hz, NS_PER_S);
    store_relaxed(&probe->rule_threshold_ticks, threshold);
    policy_settle(probe);
    store_relaxed(&probe->is_streamed, policy_streams(policy, name));
    store_release(&probe->on, match || !(probe->flags & SEGMENT_PROBE_FAMILY));
    store_relaxed(&probe->policy_stamp, policy ? policy->stamp : 0);
}
