/* Leaves probes, and the set-up of a first probe, through siglongjmp() from a signal handler. */
#include <setjmp.h>
#include <sys/time.h>

#include "host.h"

static __thread sigjmp_buf back;

static void jump(UNUSED int number)
{
    siglongjmp(back, 1);
}

static void mask_alarm(int how)
{
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, NULL);
}

static void *work(void *unused)
{
    for (volatile int jumps = 0; jumps < 50; jumps++) {
        if (sigsetjmp(back, 1) != 0)
            continue;
        mask_alarm(SIG_UNBLOCK);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        for (;;) {
            SLOWTRAP_BEGIN(quick, 1, 1);
            exercise_signal_safe();
            SLOWTRAP_END(quick, 1);
        }
    }
    SLOWTRAP_BEGIN(planted, 1, 1);
    sleep_ms(PLANTED_MS);
    SLOWTRAP_END(planted, 1);
    return unused;
}

int main(void)
{
    signal(SIGALRM, jump); /* NOLINT(*-signal-handler,cert-*) */
    mask_alarm(SIG_BLOCK);
    join(start_thread(work, NULL));
    join(start_thread(work, NULL));
}
