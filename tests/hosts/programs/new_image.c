/* Starts itself again in each way there is. Each new image plants the tag that it is given. */
#include <spawn.h>

#include "host.h"

int main(int argc, char **argv)
{
    char command[4096];
    pid_t child;

    exercise();
    if (argc > 1) {
        plant((int)strtol(argv[1], NULL, 10));
        return 0;
    }
    child = vfork(); /* NOLINT(*vfork): the subject */
    if (child == 0) {
        execl(argv[0], argv[0], "1", NULL);
        _exit(1);
    }
    await_success(child);
    CHECK(posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "2", NULL}, environ) == 0);
    await_success(child);
    snprintf(command, sizeof(command), "'%s' 3", argv[0]);
    CHECK(system(command) == 0); /* NOLINT(cert-env33-c): the subject */
    execl("/no/such/program", "program", NULL);
    CHECK(errno == ENOENT);
    plant(4);
    execl(argv[0], argv[0], "5", NULL);
    return 1;
}
