#include "tracker/common/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_STEM FOLDER_PARENT "/" FOLDER_PREFIX

void segment_folder_path(char *path, size_t size)
{
    const char *chosen = secure_getenv(FOLDER_VARIABLE);

    if (chosen && *chosen)
        snprintf(path, size, "%s", chosen);
    else
        snprintf(path, size, DEFAULT_STEM "%u", (unsigned)geteuid());
}

static bool is_safe(const struct stat *status)
{
    if (status->st_uid != geteuid() && status->st_uid != 0)
        return false;
    return !(status->st_mode & (S_IWGRP | S_IWOTH)) || (status->st_mode & S_ISVTX);
}

int segment_folder_open(const char *path)
{
    /* Anyone can put a link where the default folder belongs. */
    const bool is_default = strncmp(path, DEFAULT_STEM, strlen(DEFAULT_STEM)) == 0;
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC | (is_default ? O_NOFOLLOW : 0);
    int fd = open(path, flags);
    struct stat status;

    if (fd < 0 && errno == ENOENT && (mkdir(path, 0700) == 0 || errno == EEXIST))
        fd = open(path, flags);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) != 0 || !is_safe(&status)) {
        close(fd);
        return -EPERM;
    }
    return fd;
}
