#include <stdio.h>
#include <sys/syscall.h>

#include "triggers/base/memory.h"
#include "triggers/sampling/task.h"

#define CALL(name) [SYS_##name] = #name

/* The calls that commonly block. */
static const char *const names[] = {
    CALL(accept),
    CALL(accept4),
    CALL(brk),
    CALL(clock_nanosleep),
    CALL(clone),
    CALL(clone3),
    CALL(close),
    CALL(connect),
    CALL(copy_file_range),
    CALL(epoll_pwait),
    CALL(epoll_pwait2),
    CALL(execve),
    CALL(fallocate),
    CALL(fcntl),
    CALL(fdatasync),
    CALL(flock),
    CALL(fstat),
    CALL(fsync),
    CALL(ftruncate),
    CALL(futex),
    CALL(getdents64),
    CALL(getrandom),
    CALL(io_getevents),
    CALL(io_uring_enter),
    CALL(ioctl),
    CALL(madvise),
    CALL(membarrier),
    CALL(mlock),
    CALL(mlockall),
    CALL(mmap),
    CALL(mprotect),
    CALL(mq_timedreceive),
    CALL(mq_timedsend),
    CALL(mremap),
    CALL(msgrcv),
    CALL(msgsnd),
    CALL(msync),
    CALL(munmap),
    CALL(nanosleep),
    CALL(newfstatat),
    CALL(openat),
    CALL(ppoll),
    CALL(pread64),
    CALL(preadv),
    CALL(pselect6),
    CALL(pwrite64),
    CALL(pwritev),
    CALL(read),
    CALL(readv),
    CALL(recvfrom),
    CALL(recvmmsg),
    CALL(recvmsg),
    CALL(renameat2),
    CALL(restart_syscall),
    CALL(rt_sigsuspend),
    CALL(rt_sigtimedwait),
    CALL(semop),
    CALL(semtimedop),
    CALL(sendfile),
    CALL(sendmmsg),
    CALL(sendmsg),
    CALL(sendto),
    CALL(splice),
    CALL(statx),
    CALL(sync),
    CALL(sync_file_range),
    CALL(syncfs),
    CALL(unlinkat),
    CALL(wait4),
    CALL(waitid),
    CALL(write),
    CALL(writev),
#ifdef SYS_poll
    CALL(epoll_wait),
    CALL(mkdir),
    CALL(open),
    CALL(pause),
    CALL(poll),
    CALL(rename),
    CALL(select),
    CALL(stat),
    CALL(unlink),
    CALL(vfork),
#endif
};

struct text syscall_name(int32_t number)
{
    struct text name;

    if (number >= 0 && (size_t)number < COUNT_OF(names) && names[number])
        snprintf(name.chars, sizeof(name.chars), "%s", names[number]);
    else
        snprintf(name.chars, sizeof(name.chars), "syscall_%d", number);
    return name;
}
