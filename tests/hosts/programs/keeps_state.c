/* Checks errno, floating-point flags and signals around probes, the first of a thread included. */
#include <fenv.h>

#include "host.h"

static volatile double zero = 0;

#define UNCHANGED(statement)                                       \
    do {                                                           \
        feclearexcept(FE_ALL_EXCEPT);                              \
        errno = EXDEV;                                             \
        statement;                                                 \
        CHECK(errno == EXDEV && fetestexcept(FE_ALL_EXCEPT) == 0); \
    } while (0)

static void print_signals(void)
{
    struct sigaction action;
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < SIGSYS; number++) {
        sigaction(number, NULL, &action);
        printf("%d%d", sigismember(&blocked, number), action.sa_handler == SIG_DFL);
    }
    puts("");
}

static void *work(void *unused)
{
    fesetround(FE_UPWARD);
    UNCHANGED(CHECK(cos(zero) == 1));
    UNCHANGED(SLOWTRAP_BEGIN(quick, 1, __builtin_nans("")));
    UNCHANGED(SLOWTRAP_END(quick, 1));
    UNCHANGED(SLOWTRAP_MARK(quick, __builtin_nansf("")));
    UNCHANGED(SLOWTRAP_LAP(quick, __builtin_nansl("")));
    UNCHANGED(plant(1));
    UNCHANGED(slowtrap_thread_init());
    CHECK(isinf(log(zero)) && errno == ERANGE && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
    plant(2);
    CHECK(errno == ERANGE && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
    CHECK(fegetround() == FE_UPWARD);
    print_signals();
    return unused;
}

int main(void)
{
    pid_t child;

    CHECK(errno == 0 && fetestexcept(FE_ALL_EXCEPT) == 0);
    UNCHANGED(child = fork());
    if (child == 0)
        return 0;
    await_success(child);
    join(start_thread(work, NULL));
    print_signals();
}
