/* Starts as many children as its argument says. Each fires one probe and is gone. */
#include "host.h"

SLOWTRAP_PROBE(brief, "brief.call", "child");

__attribute__((noinline)) static void live_briefly(long child)
{
    SLOWTRAP_SCOPE(brief, child);
    exercise();
}

int main(int argc, char **argv)
{
    for (long i = 0; i < strtol(argv[argc - 1], NULL, 10); i++) {
        const pid_t child = fork();

        if (child == 0) {
            live_briefly(i);
            _exit(0);
        }
        await_success(child);
    }
}
