#include "tracker/setup/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracker/thread.h"

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED
};

static const uint32_t open_gate = 1;
static const uint32_t closed_gate = 0;

/* Declared for programs in <slowtrap.h>. */
__attribute__((visibility("default"))) THREAD_LOCAL const uint32_t *slowtrap_impl_thread_gate =
    &open_gate;

/* Not a pthread mutex, since a family wraps those. */
static uint32_t state;

static THREAD_LOCAL struct {
    uint32_t depth;
    int saved_errno;
    int saved_cancel_state;
    const uint32_t *saved_gate;
} holder;

static void acquire(void)
{
    uint32_t expected = UNLOCKED;

    if (compare_and_swap(&state, &expected, LOCKED))
        return;
    while (__atomic_exchange_n(&state, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
        syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, CONTENDED, NULL, NULL, 0);
}

void setup_lock(void)
{
    const uint32_t *gate = slowtrap_impl_thread_gate;

    slowtrap_impl_thread_gate = &closed_gate;
    fence_signal();
    if (holder.depth++ != 0)
        return;
    holder.saved_gate = gate;
    holder.saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holder.saved_cancel_state);
    acquire();
}

void setup_unlock(void)
{
    if (holder.depth > 1) {
        holder.depth--;
        return;
    }
    if (__atomic_exchange_n(&state, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    pthread_setcancelstate(holder.saved_cancel_state, NULL);
    errno = holder.saved_errno;
    holder.depth = 0;
    fence_signal();
    slowtrap_impl_thread_gate = holder.saved_gate;
}

void thread_gate_close(void)
{
    slowtrap_impl_thread_gate = &closed_gate;
}
