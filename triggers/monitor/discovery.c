#include "triggers/monitor/discovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "tracker/common/folder.h"
#include "triggers/base/memory.h"
#include "triggers/monitor/publish.h"
#include "triggers/monitor/spare.h"
#include "triggers/store/files.h"

/* For what inotify cannot tell: that another monitor has let go of a segment. */
#define RESCAN_INTERVAL_NS NS_PER_S
/* So that a backlog of ended hosts is worked off in portions, with few descriptors. */
#define MAX_CLAIMS_PER_SCAN 128U

struct scan {
    struct monitor *monitor;
    struct watched_folder *folder;
    json_t *known;
    uint32_t claims;
};

struct watched_folder *discovery_add_folder(struct monitor *monitor, int fd, const char *path)
{
    struct watched_folder *folder = must_calloc(1, sizeof(*folder));
    /* The file is closed for good when its host's mapping goes, which hints at the host's end. */
    const uint32_t events = IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR;

    *folder = (struct watched_folder){fd, must_strdup(path), json_object(), monitor->folders};
    if (!monitor->folders)
        monitor->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (monitor->inotify_fd >= 0 && inotify_add_watch(monitor->inotify_fd, path, events) < 0) {
        close(monitor->inotify_fd);
        monitor->inotify_fd = -1;
    }
    spare_provide(fd);
    monitor->folders = folder;
    monitor->rescan_due_ns = 0;
    return folder;
}

void discovery_take_news(struct monitor *monitor)
{
    _Alignas(struct inotify_event) char events[16384];
    const ssize_t length = read(monitor->inotify_fd, events, sizeof(events));

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const struct inotify_event *)(events + at);

        /* The kernel reports the close just before it drops the host's lock, so look twice. */
        if (event->mask & IN_CLOSE_WRITE)
            monitor->liveness_rounds = 2;
        else
            monitor->rescan_due_ns = 0;
        at += (ssize_t)(sizeof(*event) + event->len);
    }
}

static bool has_suffix(const char *name, const char *suffix)
{
    return strlen(name) > strlen(suffix) &&
           strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
}

static void add_host(struct scan *scan, const char *name, struct segment *segment)
{
    struct watched *host = must_calloc(1, sizeof(*host));

    *host = (struct watched){
        .segment = segment,
        .folder = scan->folder,
        .file_name = must_strdup(name),
        .lives = segment_host_lives(segment),
        .shortest_timeout_ns = NEVER,
        .has_unread_breaches = true,
        .next = scan->monitor->hosts,
    };
    scan->monitor->hosts = host;
    scan->monitor->outcome.hosts++;
    scan->claims++;
}

/* Returns false if it is worth trying again. */
static bool claim(struct scan *scan, const char *name)
{
    struct segment *segment = NULL;
    struct error error;

    if (scan->claims == MAX_CLAIMS_PER_SCAN)
        return false;

    const int result = segment_open(scan->folder->fd, name, SEGMENT_CLAIM, &segment, &error);

    if (result == -EBUSY || result == -ENOENT || result == -EMFILE || result == -ENFILE)
        return false;
    if (result == 0) {
        add_host(scan, name, segment);
    } else {
        say("%s/%s is not watched: %s", scan->folder->path, name, error.message);
        stats_add_loss(&scan->monitor->own, LOSS_SEGMENT, 1);
    }
    return true;
}

/* The name is STEP-ERRNO.failed. */
static void report_failure(const struct scan *scan, const char *name)
{
    const char *dash = strrchr(name, '-');
    const int code = dash ? (int)strtol(dash + 1, NULL, 10) : 0;

    if (strncmp(name, "settings-", strlen("settings-")) == 0)
        say("a process is not watched: SLOWTRAP_CLOCK, SLOWTRAP_RING_KIB, SLOWTRAP_MAX_OPERATIONS "
            "or SLOWTRAP_ABANDON_AFTER_MS has a value that is not allowed");
    else
        say("a process is not watched: it could not make its segment in %s: %s", scan->folder->path,
            strerror(code));
    scan->monitor->outcome.failed_set_ups++;
    stats_add_loss(&scan->monitor->own, LOSS_SEGMENT, 1);
}

static void visit_entry(int fd, const char *name, void *context)
{
    struct scan *scan = context;
    bool is_dealt_with = json_object_get(scan->folder->known, name) != NULL;

    if (!is_dealt_with && has_suffix(name, SEGMENT_SUFFIX))
        is_dealt_with = claim(scan, name);
    if (!is_dealt_with && has_suffix(name, FAILURE_SUFFIX)) {
        report_failure(scan, name);
        is_dealt_with = unlinkat(fd, name, 0) != 0;
    }
    if (is_dealt_with)
        json_object_set_new_nocheck(scan->known, name, json_true());
}

void discovery_scan(struct monitor *monitor, uint64_t now_ns)
{
    struct scan scan = {.monitor = monitor};

    for (scan.folder = monitor->folders; scan.folder; scan.folder = scan.folder->next) {
        scan.known = json_object();
        folder_visit(scan.folder->fd, visit_entry, &scan);
        json_decref(scan.folder->known);
        scan.folder->known = scan.known;
        spare_provide(scan.folder->fd);
    }
    if (scan.claims == MAX_CLAIMS_PER_SCAN)
        monitor->rescan_due_ns = 0;
    else
        monitor->rescan_due_ns =
            now_ns + (monitor->inotify_fd >= 0 ? RESCAN_INTERVAL_NS : monitor->options.poll_ns);
}

void discovery_drop_host(struct watched *host)
{
    if (!host->lives)
        unlinkat(host->folder->fd, host->file_name, 0);
    publish_forget_host(host);
    segment_close(host->segment);
    stats_free(&host->totals);
    free(host->file_name);
    free(host);
}

void discovery_close(struct monitor *monitor)
{
    while (monitor->folders) {
        struct watched_folder *folder = monitor->folders;

        monitor->folders = folder->next;
        spare_remove(folder->fd);
        close(folder->fd);
        json_decref(folder->known);
        free(folder->path);
        free(folder);
    }
    if (monitor->inotify_fd >= 0)
        close(monitor->inotify_fd);
}
