/* Calls whose symbols or arguments depend on the widths of off_t and time_t. Prints its offset. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <slowtrap.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

SLOWTRAP_PROBE(request, "test.request");

int main(void)
{
    const off_t offset = (off_t)1 << (sizeof(off_t) == 8 ? 33 : 20);
    const int fd = memfd_create("sparse", 0);
    struct timespec deadline;
    sem_t empty;

    SLOWTRAP_BEGIN(request, UINT64_C(1) << 40);
    if (pwrite(fd, "x", 1, offset) != 1 || pwrite(fd, "x", 1, 1 << 20) != 1)
        return 1;

    /* qemu-arm cuts the offset of a mapping to 32 bits. */
    const char *mapped = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 1 << 20);

    if (mapped == MAP_FAILED || *mapped != 'x')
        return 2;
    if (ppoll(NULL, 0, &(struct timespec){0, 1000000}, NULL) != 0)
        return 3;
    sem_init(&empty, 0, 0);
    clock_gettime(CLOCK_REALTIME, &deadline);
    if (sem_timedwait(&empty, &deadline) == 0 || errno != ETIMEDOUT)
        return 4;
    SLOWTRAP_END(request, UINT64_C(1) << 40);
    printf("%lld\n", (long long)offset);
    return 0;
}
