/* Stands in for clock_gettime(), and steps the clocks while spans are open. */
#include <sys/syscall.h>

#include "host.h"

static volatile time_t monotonic_step_s, wall_step_s;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);

    now->tv_sec += clock == CLOCK_REALTIME ? wall_step_s : monotonic_step_s;
    return result;
}

int main(void)
{
    SLOWTRAP_BEGIN(quick, 1, 1);
    {
        SLOWTRAP_SCOPE(quick, 2);
        monotonic_step_s = -5;
    }
    SLOWTRAP_END(quick, 1);
    monotonic_step_s = 0;

    SLOWTRAP_SCOPE(planted, 1);
    wall_step_s = 1000000;
    sleep_ms(PLANTED_MS);
}
