/*
 * The exit status is in /proc while the process dies and until it is reaped. From then on it is in
 * a pidfd that was opened in time (Linux 6.15), or with whoever reaped it. They are asked in that
 * order, so that it cannot slip between them.
 */
#include "triggers/segments/ending.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tracker/common/leaving.h"
#include "triggers/base/children.h"
#include "triggers/base/proc.h"
#include "triggers/segments/locate.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_NAME = 2,
    STAT_FLAGS = 9,
    STAT_START = 22,
    STAT_EXIT_CODE = 52
};
#define TASK_IS_EXITING 4U

/* The first version of struct pidfd_info, which older headers lack. */
struct kernel_pidfd_info {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t exit_code;
};
#define GET_PIDFD_INFO _IOWR(0xFF, 11, struct kernel_pidfd_info)
#define INFO_HAS_EXIT 8U

static pid_t outer_pid(const struct segment *segment)
{
    const pid_t pid =
        locate_shares_pid_namespace(segment) ? segment->process.pid : segment->located_pid;

    return pid > 0 ? pid : 0;
}

void ending_await(struct segment *segment)
{
    if (!locate_shares_pid_namespace(segment))
        locate_process(segment);

    const int fd = (int)syscall(SYS_pidfd_open, outer_pid(segment), 0);

    /* While the host lives, its ID cannot have passed to another. */
    if (fd >= 0 && segment_host_lives(segment))
        segment->pidfd = fd;
    else if (fd >= 0)
        close(fd);
}

static uint64_t stat_field(const char *stat, unsigned number)
{
    const char *at = strrchr(stat, ')');

    for (unsigned i = STAT_NAME; at && i < number; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

/* A process with the host's ID that is older than the segment is the host's. */
static bool is_the_host(const struct segment *segment, const char *stat)
{
    const uint64_t start_ns =
        stat_field(stat, STAT_START) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    const uint64_t age_ns = clock_monotonic_ns() - segment->process.created.monotonic_ns;
    struct timespec uptime;

    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return start_ns + age_ns <= (uint64_t)uptime.tv_sec * NS_PER_S + (uint64_t)uptime.tv_nsec;
}

/* A process that lives on without its segment has called exec, which counts as a status of 0. */
static bool status_from_proc(const struct segment *segment, int *status)
{
    char stat[2048];

    if (proc_read(proc_path(outer_pid(segment), 0, "stat"), stat, sizeof(stat)) == 0 ||
        !is_the_host(segment, stat))
        return false;
    *status =
        stat_field(stat, STAT_FLAGS) & TASK_IS_EXITING ? (int)stat_field(stat, STAT_EXIT_CODE) : 0;
    return true;
}

static bool status_from_pidfd(int pidfd, int *status)
{
    struct kernel_pidfd_info info = {.mask = INFO_HAS_EXIT};

    if (pidfd < 0 || ioctl(pidfd, GET_PIDFD_INFO, &info) != 0 || !(info.mask & INFO_HAS_EXIT))
        return false;
    *status = info.exit_code;
    return true;
}

/* The status outranks the mark of an exit: a host may still crash in a later destructor. */
struct ending ending_find(const struct segment *segment)
{
    const struct segment_header *header = segment->header;
    const uint32_t leaving = load_relaxed(&header->leaving);
    int status = 0;

    if (leaving != 0)
        return (struct ending){.kind = ENDING_ORDERLY, .escaped = leaving >= LEAVING_UNWATCHED};
    if (status_from_proc(segment, &status) || status_from_pidfd(segment->pidfd, &status) ||
        children_recall(outer_pid(segment), segment->process.created.monotonic_ns, &status)) {
        if (WIFSIGNALED(status))
            return (struct ending){.kind = ENDING_SIGNAL,
                                   .signal = WTERMSIG(status),
                                   .dumped_core = WCOREDUMP(status) != 0};
        return (struct ending){.kind = ENDING_ORDERLY};
    }
    if (load_relaxed(&header->exited))
        return (struct ending){.kind = ENDING_ORDERLY};
    return (struct ending){.kind = header->marks_endings ? ENDING_UNMARKED : ENDING_UNKNOWN};
}
