/* Sits in poll(), epoll_wait() and nanosleep() past a timeout, until standard input closes. */
#include <poll.h>
#include <sys/epoll.h>

#include "host.h"

static void *in_poll(void *unused)
{
    SLOWTRAP_SCOPE(stuck, 1);
    CHECK(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 60000) == 1);
    return unused;
}

static void *in_epoll(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    const int set = epoll_create1(0);

    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    SLOWTRAP_SCOPE(stuck, 2);
    CHECK(epoll_wait(set, &event, 1, 60000) == 1);
    return unused;
}

static void *in_nanosleep(void *unused)
{
    SLOWTRAP_SCOPE(stuck, 3);
    CHECK(nanosleep(&(struct timespec){.tv_sec = 600}, NULL) == 0);
    return unused;
}

int main(void)
{
    const pthread_t threads[] = {start_thread(in_poll, NULL), start_thread(in_epoll, NULL)};

    start_thread(in_nanosleep, NULL);
    join(threads[0]);
    join(threads[1]);
}
