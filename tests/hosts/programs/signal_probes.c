/* Probes in a handler that interrupts probes; with an argument, on an alternate stack. */
#include <sys/mman.h>
#include <sys/time.h>

#include "host.h"

#define STACK_BYTES ((size_t)64 << 10)
#define SIGNALS 1000

SLOWTRAP_PROBE(pair, "host.pair", "value", "inverse");

static volatile sig_atomic_t handled;

static void fire(uint64_t value)
{
    SLOWTRAP_SCOPE(pair, value, ~value);
    exercise_signal_safe();
}

static void handle(UNUSED int number)
{
    if (handled == SIGNALS)
        return;
    fire(~(uint64_t)handled);
    if (++handled == SIGNALS)
        plant(1);
}

int main(int argc, UNUSED char **argv)
{
    char *block = mmap(NULL, 3 * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct sigaction action = {.sa_handler = handle, .sa_flags = argc > 1 ? SA_ONSTACK : 0};
    uint64_t calls = 0;

    CHECK(mprotect(block + STACK_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = block + STACK_BYTES, .ss_size = STACK_BYTES}, NULL) == 0);
    CHECK(slowtrap_thread_init() == 0 && sigaction(SIGALRM, &action, NULL) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    while (handled < SIGNALS)
        fire(calls++);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    fprintf(fopen("count", "w"), "%llu", (unsigned long long)calls + SIGNALS);
}
