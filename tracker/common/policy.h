/*
 * The policy: the part of the rules that a host needs, as a flat file in the segment folder. The
 * monitor replaces it by rename, and it outlives the monitor, so the first call of a probe is
 * judged whether or not a monitor runs. The host applies it when a probe registers; the monitor
 * applies it again to every probe whose stamp is not the current one, which also settles a race
 * between them.
 */
#ifndef TRACKER_COMMON_POLICY_H
#define TRACKER_COMMON_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tracker/common/layout.h"

#define POLICY_VERSION 1U
#define POLICY_MAX_BYTES (16U << 20)

/* One glob of one rule. */
struct policy_entry {
    uint64_t threshold_ns; /* UINT64_MAX turns the probe on, and never breaches */
    uint32_t glob_offset;  /* from the start of the file */
    uint32_t streams;      /* the probes that it matches are streamed */
};

/* The globs follow the entries, and the file ends with a NUL. */
struct policy {
    uint64_t magic; /* SEGMENT_MAGIC */
    uint32_t version;
    uint32_t stamp; /* never 0 */
    uint64_t counter_hz;
    uint32_t entry_count;
    uint32_t padding;
    struct policy_entry entries[];
};

bool policy_is_valid(const struct policy *policy, size_t size);

/* Whether it streams this probe, or any if `name` is NULL. Accepts a NULL policy. */
bool policy_streams(const struct policy *policy, const char *name);

/* Brings `threshold_ticks` up to date, after a change of the rules' threshold or the host's. */
void policy_settle(struct segment_probe *probe);

/*
 * Sets the probe's gate and threshold. `name` is a terminated copy of its name. With a NULL policy
 * a program's own probes record and never breach, and ready-made ones are off.
 */
void policy_apply(const struct policy *policy, enum clock_source source, const char *name,
                  struct segment_probe *probe);

/* Whether any rule matches the name. `policy` may be NULL. */
bool policy_names(const struct policy *policy, const char *name);

#endif
