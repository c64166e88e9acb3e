/* Lets the kernel kill it for any system call but write and exit. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void confine(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_write),
        ALLOW(SYS_exit),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog filter = {sizeof(steps) / sizeof(steps[0]), steps};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(void)
{
    void *volatile heap = malloc(64);

    free(heap);
#ifdef KEYED
    CHECK(slowtrap_thread_init() == 0);
    confine();
    EXERCISE_KEYED(1);
#else
    confine();
    exercise();
#endif

    SLOWTRAP_SCOPE(planted, 1);
    for (const uint64_t begin_ns = now_ns(); now_ns() - begin_ns < PLANTED_MS * UINT64_C(1000000);)
        ;
    say("done\n");
}
