/*
 * realtime_signals SIGNALS
 *
 * A rapid timer signal fires probes into a loop that does nothing but run the same probes. Every
 * record's values follow from its round, so a torn or missing one shows. At the end a breach saves
 * the history, and the program prints the rounds of the loop and of the handler.
 */
#include <err.h>
#include <signal.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PACE_STEP_NS 250
#define ROUNDS_BETWEEN_SIGNALS 4

SLOWTRAP_PROBE(span, "both.span", "who", "round", "triple", "negative");
SLOWTRAP_PROBE(mark, "both.mark", "who", "round", "triple");
SLOWTRAP_PROBE(keyed, "both.keyed", "who", "round");
SLOWTRAP_PROBE(lap, "both.lap", "who", "round", "triple", "negative");
SLOWTRAP_PROBE(slow, "slow.span", "who", "round", "triple", "negative");
SLOWTRAP_PROBE(last, "last");

enum who {
    LOOP,
    HANDLER,
};

static volatile long rounds[2];
static long signals;
static timer_t timer;

static void run_round(long who)
{
    const long round = rounds[who];

    {
        SLOWTRAP_SCOPE(span, who, round, 3 * round, -round);
        SLOWTRAP_BEGIN(keyed, 2 * round + who, who, round);
        SLOWTRAP_MARK(mark, who, round, 3 * round);
        SLOWTRAP_SCOPE(slow, who, round, 3 * round, -round);
        SLOWTRAP_LAP(lap, who, round, 3 * round, -round);
        SLOWTRAP_END(keyed, 2 * round + who);
    }
    rounds[who] = round + 1;
}

static void arm(long delay_ns)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay_ns}, NULL);
}

/* Paces itself to be as rapid as this machine allows while the loop still moves. */
static void on_timer(int number)
{
    static long delay_ns = PACE_STEP_NS;
    static long seen_rounds;

    (void)number;
    run_round(HANDLER);
    if (rounds[LOOP] == seen_rounds)
        delay_ns += PACE_STEP_NS;
    else if (rounds[LOOP] - seen_rounds > ROUNDS_BETWEEN_SIGNALS && delay_ns > PACE_STEP_NS)
        delay_ns -= PACE_STEP_NS;
    seen_rounds = rounds[LOOP];
    if (rounds[HANDLER] < signals)
        arm(delay_ns);
}

int main(int argc, char **argv)
{
    signals = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (slowtrap_thread_init() != 0 ||
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART},
                  NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, NULL, &timer) != 0)
        errx(1, "cannot set up");
    SLOWTRAP_LAP(lap); /* starts its clock, so that every later lap has a record */
    arm(PACE_STEP_NS);
    while (rounds[HANDLER] < signals)
        run_round(LOOP);
    {
        SLOWTRAP_SCOPE(last);
        printf("%ld %ld\n", rounds[LOOP], rounds[HANDLER]);
        fflush(stdout);
    }
    return 0;
}
