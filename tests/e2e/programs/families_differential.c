/* Prints the result and errno of calls into io, malloc and pthread, in their odd cases too. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define SHOW(call)                                            \
    do {                                                      \
        errno = EDOM;                                         \
        const long long shown = (long long)(call);            \
        printf("%s = %lld, errno %d\n", #call, shown, errno); \
    } while (0)

/* Unknown to the compiler, so that a fortified build uses the checking entry points. */
static volatile size_t four = 4, one = 1, huge = SIZE_MAX / 2;
static volatile int read_only = O_RDONLY;
static void *volatile unmapped = (void *)8;
static const struct timespec past = {1, 0}, invalid = {1, -1};

static void use_files(void)
{
    char text[16] = "abcdefgh";
    const struct iovec vector = {text, 3};
    const off_t far = sizeof(off_t) == 8 ? (off_t)(INT64_C(5) << 30) : 5;
    const int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0640);
    struct stat status;

    SHOW(fstat(fd, &status) + (int)status.st_mode + fd);
    SHOW(write(fd, text, 8));
    SHOW(pwrite(fd, text + 2, 4, far));
    SHOW(pread(fd, text, four, far) + text[0]);
    SHOW(read(fd, text, four));
    SHOW(readv(fd, &vector, 1) + writev(fd, &vector, 1));
    SHOW(preadv(fd, &vector, 1, far) + pwritev(fd, &vector, 1, 1) + text[1]);
    SHOW(preadv2(fd, &vector, 1, 0, -1) + pwritev2(fd, &vector, 1, 2, 0));
    SHOW(sendfile(fd, fd, &(off_t){0}, 2));
    SHOW(fsync(fd) + fdatasync(-1));
    SHOW(fcntl(fd, F_DUPFD, 700) + dup(fd) + dup2(fd, fd) + dup3(fd, fd, 0));
    SHOW(syscall(SYS_close, 700) + close(700));
    SHOW(open("data", read_only) + openat(AT_FDCWD, "absent", read_only));
    SHOW(open(unmapped, O_RDONLY));
    SHOW(open(unmapped, O_TMPFILE | O_RDONLY, 0));
    SHOW(creat("data", 0600));
    SHOW(fclose(fmemopen(text, 4, "r")));
    SHOW(fopen("absent", "r"));
    unlink("data");
}

static void use_sockets(void)
{
    char text[16];
    int pair[2];

    SHOW(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));

    struct pollfd ready[2] = {{pair[1], POLLIN, 0}};
    struct msghdr message = {.msg_iov = &(struct iovec){text, 2}, .msg_iovlen = 1};

    SHOW(send(pair[0], "hello", 5, 0) + sendto(pair[0], "you", 3, 0, NULL, 0));
    SHOW(poll(ready, one, 0) + ppoll(ready, one, &invalid, NULL));
    SHOW(recv(pair[1], text, four, MSG_TRUNC));
    SHOW(recvfrom(pair[1], text, four, 0, NULL, NULL));
    SHOW(recvmsg(pair[1], &message, MSG_DONTWAIT));
    SHOW(sendmsg(pair[0], &message, 0));
    SHOW(connect(pair[0], (struct sockaddr *)unmapped, 16));
    SHOW(accept(pair[0], NULL, NULL));
    SHOW(select(0, NULL, NULL, NULL, &(struct timeval){0}));
    SHOW(epoll_wait(pair[0], &(struct epoll_event){0}, 1, 0));
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the program ends soon. */
static void use_memory(void)
{
    void *block = NULL;

    SHOW(malloc_usable_size(malloc(four * 25)));
    SHOW(malloc(huge));
    SHOW(calloc(huge, four));
    SHOW(malloc_usable_size(realloc(malloc(one), 5000)));
    SHOW(posix_memalign(&block, 3, 8));
    SHOW((uintptr_t)aligned_alloc(4096, 4096) % 4096 + (uintptr_t)memalign(256, 8) % 256);
    SHOW((free(malloc(one)), 0));
    SHOW(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, -1, 0));
    block = mmap(NULL, 1 << 17, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    char *half = (char *)block + (1 << 16);

    SHOW(mremap(block, 1 << 16, 1 << 16, MREMAP_MAYMOVE | MREMAP_FIXED, half) == half);
    SHOW(munmap(half + 1, 1));
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void *die_holding(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static void use_mutex(int type, int protocol, int robustness)
{
    pthread_mutexattr_t kind;
    pthread_mutex_t mutex;
    pthread_t thread;

    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, type);
    pthread_mutexattr_setprotocol(&kind, protocol);
    pthread_mutexattr_setrobust(&kind, robustness);
    pthread_mutex_init(&mutex, &kind);
    SHOW(pthread_mutex_clocklock(&mutex, -1, &past));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_timedlock(&mutex, &past));
    for (int i = 0; i < 4; i++)
        SHOW(pthread_mutex_unlock(&mutex));
    if (robustness != PTHREAD_MUTEX_ROBUST)
        return;
    pthread_create(&thread, NULL, die_holding, &mutex);
    pthread_join(thread, NULL);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
}

static void *wait_when_cancelled(void *semaphore)
{
    pthread_cancel(pthread_self());
    sem_wait(semaphore);
    return NULL;
}

static void use_other_locks(void)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    sem_t semaphore;
    pthread_t thread;
    void *result = NULL;

    SHOW(pthread_rwlock_timedrdlock(&rwlock, &invalid));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past));
    pthread_mutex_lock(&mutex);
    SHOW(pthread_cond_timedwait(&cond, &mutex, &past));
    SHOW(pthread_cond_clockwait(&cond, &mutex, CLOCK_MONOTONIC, &invalid));
    sem_init(&semaphore, 0, 1);
    pthread_create(&thread, NULL, wait_when_cancelled, &semaphore);
    SHOW(pthread_join(thread, &result) + (result == PTHREAD_CANCELED));
    SHOW(sem_timedwait(&semaphore, &invalid));
    SHOW(sem_wait(&semaphore));
    SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &past));
}

static void on_signal(int number)
{
    if (write(STDOUT_FILENO, "signal\n", 7) != 7 || close(open("/dev/null", O_RDONLY)) != 0)
        _exit(number);
}

/* Runs before every constructor, the families' included. */
static void call_early(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *volatile block = malloc(one);

    free(block);
    if (pthread_mutex_lock(&mutex) != 0 || write(STDOUT_FILENO, "early\n", 6) != 6)
        _exit(1);
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = call_early;

int main(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    use_files();
    use_sockets();
    use_memory();
    for (int threaded = 0; threaded < 2; threaded++) {
        use_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
        use_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
        use_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
        use_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
    }
    use_other_locks();
    return 0;
}
