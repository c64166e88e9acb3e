/* Closes every descriptor, opens its own, and checks that they hold only its bytes. */
#include <sys/stat.h>

#include "host.h"

#define FILES 16

static void *work(void *unused)
{
    EXERCISE_KEYED(1);
    plant(1);
    return unused;
}

int main(void)
{
    char name[16];
    struct stat status;

    EXERCISE_KEYED(1);
    printf("%d descriptors\n", count_entries("/proc/self/fd"));
    fflush(stdout);
    closefrom(0);
    for (int fd = 0; fd < FILES; fd++) {
        snprintf(name, sizeof(name), "file-%d", fd);
        CHECK(open(name, O_RDWR | O_CREAT | O_TRUNC, 0600) == fd && write(fd, "mine", 4) == 4);
    }

    const pid_t child = fork();

    join(start_thread(work, NULL));
    if (child != 0)
        await_success(child);
    for (int fd = 0; fd < FILES; fd++)
        CHECK(fstat(fd, &status) == 0 && status.st_size == 4 && lseek(fd, 0, SEEK_CUR) == 4);
    CHECK(dup(0) == FILES);
}
