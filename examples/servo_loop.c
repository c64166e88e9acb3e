/*
 * A 1 kHz servo loop that now and then takes far longer than usual.
 *
 * It follows a vibrating tool and cancels the strongest harmonic, whose amplitude is a Bessel
 * function. The harmonic's order is normally about 3. But the encoder sometimes drops to zero for
 * one sample, the order soars, and jn() takes time in proportion to it. Nothing else shows: the
 * result is a harmless 0.
 *
 *     slowtrap run -r servo_loop.json -- ./servo_loop [CYCLES]
 *     slowtrap show
 */
#include <math.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PERIOD_NS 1000000L
#define NS_PER_S 1000000000L
#define RESONANCE_HZ 600.0
#define MIN_SPINDLE_HZ 0.003 /* guards the division, and nothing more */
#define MODULATION_INDEX 2.5

SLOWTRAP_PROBE(cycle, "servo.cycle");
SLOWTRAP_PROBE(step, "servo.step", "spindle_hz");

/* Stands in for the hardware, with its glitch. */
static double read_spindle_hz(long tick)
{
    return tick % 1500 == 700 ? 0.0 : 200.0 + 20.0 * sin((double)tick * 0.01);
}

static double harmonic_amplitude(double spindle_hz)
{
    const int order = (int)lround(RESONANCE_HZ / fmax(spindle_hz, MIN_SPINDLE_HZ));

    return jn(order, MODULATION_INDEX);
}

static double servo_step(long tick, double position)
{
    const double spindle_hz = read_spindle_hz(tick);
    SLOWTRAP_SCOPE(step, spindle_hz);
    const double target = cos((double)tick * 0.002) - 0.01 * harmonic_amplitude(spindle_hz);

    return position + 0.2 * (target - position);
}

static void wait_for_next_period(struct timespec *deadline)
{
    deadline->tv_nsec += PERIOD_NS;
    deadline->tv_sec += deadline->tv_nsec / NS_PER_S;
    deadline->tv_nsec %= NS_PER_S;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline, NULL);
}

int main(int argc, char **argv)
{
    const long cycles = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
    struct timespec deadline;
    double position = 0.0;

    /* From here on, this thread's probes make no system call and take no page fault. */
    slowtrap_thread_init();

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    for (long tick = 0; tick < cycles; tick++) {
        wait_for_next_period(&deadline);
        SLOWTRAP_LAP(cycle);
        position = servo_step(tick, position);
    }
    printf("%ld cycles, final position %.6f\n", cycles, position);
    return 0;
}
