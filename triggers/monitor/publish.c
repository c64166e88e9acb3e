#include "triggers/monitor/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracker/common/folder.h"
#include "tracker/common/policy.h"
#include "triggers/base/memory.h"
#include "triggers/base/random.h"
#include "triggers/segments/timebase.h"

#define UNREACHABLE_THRESHOLD_NS (UINT64_MAX - 1)

struct compiler {
    struct policy *policy; /* NULL while only measuring */
    uint32_t entry_count;
    size_t glob_offset;
};

static void add_glob(struct compiler *compiler, const char *glob, uint64_t threshold_ns)
{
    if (compiler->policy) {
        compiler->policy->entries[compiler->entry_count] = (struct policy_entry){
            .threshold_ns = threshold_ns, .glob_offset = (uint32_t)compiler->glob_offset};
        memcpy((char *)compiler->policy + compiler->glob_offset, glob, strlen(glob) + 1);
    }
    compiler->entry_count++;
    compiler->glob_offset += strlen(glob) + 1;
}

static void add_all_globs(struct compiler *compiler, const struct monitor *monitor)
{
    for (size_t i = 0; i < monitor->rules.count; i++) {
        const struct rule *rule = &monitor->rules.rules[i];

        for (size_t j = 0; j < rule->probe_count; j++)
            add_glob(compiler, rule->probes[j], rule_limit_ns(rule));
    }
    if (monitor->options.also_timed)
        add_glob(compiler, monitor->options.also_timed, UNREACHABLE_THRESHOLD_NS);
}

void publish_compile(struct monitor *monitor)
{
    struct compiler measured = {0};

    add_all_globs(&measured, monitor);

    const size_t globs_start =
        sizeof(struct policy) + measured.entry_count * sizeof(struct policy_entry);

    free(monitor->policy);
    monitor->policy_bytes = globs_start + measured.glob_offset + 1;
    monitor->policy = must_calloc(1, monitor->policy_bytes);
    *monitor->policy = (struct policy){
        .magic = SEGMENT_MAGIC,
        .version = POLICY_VERSION,
        .stamp = (uint32_t)random_bits() | 1U,
        .counter_hz = timebase_now(CLOCK_SOURCE_COUNTER).hz,
        .entry_count = measured.entry_count,
    };
    add_all_globs(&(struct compiler){monitor->policy, 0, globs_start}, monitor);
}

/* Whoever can reach the folder may read it: a host may run as another user than the monitor. */
static int write_policy(const struct monitor *monitor, int folder_fd, const char *name)
{
    const int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* what a short write means */

    const bool written =
        write(fd, monitor->policy, monitor->policy_bytes) == (ssize_t)monitor->policy_bytes &&
        fchmod(fd, 0644) == 0 && renameat(folder_fd, name, folder_fd, POLICY_FILE) == 0;
    const int result = written ? 0 : -errno;

    close(fd);
    if (!written)
        unlinkat(folder_fd, name, 0);
    return result;
}

int publish_to_folder(const struct monitor *monitor, const struct watched_folder *folder,
                      struct error *error)
{
    char *name = must_format(POLICY_FILE "-%x" UNFINISHED_SUFFIX, monitor->policy->stamp);
    const int result = write_policy(monitor, folder->fd, name);

    free(name);
    if (result < 0)
        return error_set(error, -result, "cannot publish the rules in %s: %s", folder->path,
                         strerror(-result));
    return 0;
}

static struct probe_rules match(struct monitor *monitor, struct watched *host, const char *name)
{
    struct probe_rules matches = {0};

    for (size_t i = 0; i < monitor->rules.count; i++) {
        const struct rule *rule = &monitor->rules.rules[i];

        if (!rule_matches_probe(rule, name))
            continue;
        matches.states = must_realloc(matches.states, matches.count + 1, sizeof(void *));
        matches.states[matches.count++] = &monitor->rule_states[i];
        monitor->rule_states[i].has_matched = true;
        if (matches.count == 1 || rule_limit_ns(rule) < matches.lowest_threshold_ns)
            matches.lowest_threshold_ns = rule_limit_ns(rule);
        if (rule->timeout_ns != 0) {
            host->shortest_timeout_ns = earlier(host->shortest_timeout_ns, rule->timeout_ns);
            host->timeouts_due_ns = 0;
        }
    }
    return matches;
}

void publish_to_host(struct monitor *monitor, struct watched *host)
{
    struct segment *segment = host->segment;

    if (load_relaxed(&segment->header->policy_stamp) != monitor->policy->stamp)
        store_relaxed(&segment->header->policy_stamp, monitor->policy->stamp);
    if (host->matched_probes == segment->probe_count)
        return;
    host->probe_rules =
        must_realloc(host->probe_rules, segment->probe_count, sizeof(*host->probe_rules));
    for (; host->matched_probes < segment->probe_count; host->matched_probes++) {
        const char *name = segment->probes[host->matched_probes]->name;
        struct segment_probe *probe = &segment->header->probes[host->matched_probes];

        host->probe_rules[host->matched_probes] = match(monitor, host, name);
        if (load_relaxed(&probe->policy_stamp) != monitor->policy->stamp)
            policy_apply(monitor->policy, segment->process.clock_source, name, probe);
    }
}

void publish_forget_host(struct watched *host)
{
    while (host->matched_probes != 0)
        free(host->probe_rules[--host->matched_probes].states);
    free(host->probe_rules);
    host->probe_rules = NULL;
    host->shortest_timeout_ns = NEVER;
    host->timeouts_judged_ticks = 0;
}
