#include "triggers/monitor/spare.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tracker/common/folder.h"
#include "tracker/common/layout.h"

#define PLENTY_BYTES (64U << 20)

static bool is_wanted(int folder_fd)
{
    struct stat status;
    struct statvfs space;

    return fstatat(folder_fd, SPARE_FILE, &status, AT_SYMLINK_NOFOLLOW) != 0 &&
           fstat(folder_fd, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && fstatvfs(folder_fd, &space) == 0 &&
           (uint64_t)space.f_bavail * space.f_frsize >= PLENTY_BYTES;
}

void spare_provide(int folder_fd)
{
    const size_t bytes =
        SEGMENT_HEADER_BYTES + layout_thread_bytes(DEFAULT_RING_BYTES / sizeof(uint64_t));
    const int fd =
        is_wanted(folder_fd) ? openat(folder_fd, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600) : -1;
    char path[32];

    if (fd < 0)
        return;
    /* It gets its name only when it is whole, since a host relies on the room. */
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes) == 0)
        linkat(AT_FDCWD, path, folder_fd, SPARE_FILE, AT_SYMLINK_FOLLOW);
    close(fd);
}

void spare_remove(int folder_fd)
{
    unlinkat(folder_fd, SPARE_FILE, 0);
}
