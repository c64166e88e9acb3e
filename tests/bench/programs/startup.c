/* Starts itself as a child that calls libm once, with and without what `slowtrap run` has set. */
#include <math.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "kernels.h"

#define MAX_VARIABLES 4096U

static char *program;
static char *plain_environment[MAX_VARIABLES + 1];

static void spawn(char **environment, uint64_t count)
{
    char *arguments[] = {program, "child", NULL};
    pid_t child;
    int status;

    for (uint64_t i = 0; i < count; i++) {
        if (posix_spawn(&child, program, NULL, NULL, arguments, environment) != 0 ||
            waitpid(child, &status, 0) != child || status != 0)
            errx(1, "the child failed");
    }
}

static void preloaded(uint64_t first, uint64_t end)
{
    spawn(environ, end - first);
}

static void plain(uint64_t first, uint64_t end)
{
    spawn(plain_environment, end - first);
}

int main(int argc, char **argv)
{
    static struct kernel kernels[] = {{"preloaded", preloaded, 0}, {"plain", plain, 0}, {0}};
    size_t kept = 0;

    if (argc > 1)
        return fmod(argc, 2.0) != 0.0;
    program = argv[0];
    for (char **variable = environ; *variable && kept < MAX_VARIABLES; variable++) {
        if (strncmp(*variable, "LD_PRELOAD=", 11) != 0 && strncmp(*variable, "SLOWTRAP", 8) != 0)
            plain_environment[kept++] = *variable;
    }
    return serve(kernels, NULL);
}
