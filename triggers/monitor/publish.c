#include "triggers/monitor/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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
    for (size_t i = 0; rules_streamed_glob(&monitor->rules, i); i++) {
        add_glob(compiler, rules_streamed_glob(&monitor->rules, i), UINT64_MAX);
        if (compiler->policy)
            compiler->policy->entries[compiler->entry_count - 1].streams = true;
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

/*
 * Returns a descriptor, or a negative errno. Whoever can reach the folder may read the file: a host
 * may run as another user than the monitor.
 */
static int write_policy(const struct monitor *monitor, int folder_fd, const char *draft,
                        const char *name)
{
    const int fd = openat(folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return -errno;
    flock(fd, LOCK_EX | LOCK_NB);
    errno = ENOSPC; /* what a short write means */
    if (write(fd, monitor->policy, monitor->policy_bytes) == (ssize_t)monitor->policy_bytes &&
        fchmod(fd, 0644) == 0 && renameat(folder_fd, draft, folder_fd, name) == 0)
        return fd;

    const int result = -errno;

    close(fd);
    unlinkat(folder_fd, draft, 0);
    return result;
}

void publish_let_go(struct published *published)
{
    if (published->fd >= 0)
        close(published->fd);
    published->fd = -1;
}

static int publish(const struct monitor *monitor, int folder_fd, const char *path, const char *name,
                   struct published *published, struct error *error)
{
    char *draft = must_format("%s-%" PRIx64 UNFINISHED_SUFFIX, name, random_bits());
    const int fd = write_policy(monitor, folder_fd, draft, name);

    free(draft);
    if (fd < 0)
        return error_set(error, -fd, "cannot publish the rules as %s/%s: %s", path, name,
                         strerror(-fd));
    publish_let_go(published);
    *published = (struct published){.fd = fd, .stamp = monitor->policy->stamp};
    return 0;
}

int publish_to_folder(const struct monitor *monitor, struct watched_folder *folder,
                      struct error *error)
{
    return publish(monitor, folder->fd, folder->path, POLICY_FILE, &folder->policy, error);
}

/* A file of anybody but root or the folder's owner is of no use to the hosts of others. */
static bool is_kept_up(int folder_fd, const char *name)
{
    struct stat file, folder;

    if (fstatat(folder_fd, name, &file, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(file.st_mode) ||
        fstat(folder_fd, &folder) != 0 ||
        (file.st_uid != 0 && file.st_uid != geteuid() && file.st_uid != folder.st_uid))
        return false;

    const int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    const bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;

    if (fd >= 0)
        close(fd);
    return is_locked;
}

void publish_keep(const struct monitor *monitor, int folder_fd, const char *path, const char *name,
                  struct published *published)
{
    struct error error;

    if ((published->stamp == monitor->policy->stamp && is_kept_up(folder_fd, name)) ||
        publish(monitor, folder_fd, path, name, published, &error) == 0)
        return;
    if (!published->has_failed)
        say("%s; until that works, a new program's first calls escape them", error.message);
    published->has_failed = true;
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
