/* Clears its environment, as servers do, then forks, and then calls exec. */
#include "host.h"

int main(int argc, char **argv)
{
    if (argc > 1) {
        plant(2);
        say("escaped\n");
        return 0;
    }
    clearenv();

    const pid_t child = fork();

    if (child == 0) {
        plant(1);
        return 0;
    }
    await_success(child);
    execl(argv[0], argv[0], "again", NULL);
    return 1;
}
