/*
 * Usage: endings HOW [PROGRAM]. Records some history, opens a span and operations, and ends as HOW
 * says. With CHILDREN=N, so many children do that one after another.
 */
#include <fcntl.h>
#include <signal.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

SLOWTRAP_PROBE(step, "app.step", "i");
SLOWTRAP_PROBE(work, "app.work", "n");
SLOWTRAP_PROBE(request, "app.request", "bytes");

#define ON(name) if (strcmp(how, name) == 0)

static long variable(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : otherwise;
}

static void leave(const char *how, char *program)
{
    char *argv[] = {program, "one", "two", NULL};
    char *envp[] = {"WORD=given", NULL};

    ON("exit") exit(0);
    ON("_exit") _exit(0);
    ON("_Exit") _Exit(0);
    ON("quick_exit") quick_exit(0);
    ON("daemon") exit(daemon(1, 1));
    ON("execl") execl(program, program, "one", "two", NULL);
    ON("execlp") execlp(program, program, "one", "two", NULL);
    ON("execle") execle(program, program, "one", "two", NULL, envp);
    ON("execv") execv(program, argv);
    ON("execvp") execvp(program, argv);
    ON("execve") execve(program, argv, envp);
    ON("execvpe") execvpe(program, argv, envp);
    ON("execveat") execveat(AT_FDCWD, program, argv, envp, 0);
    ON("fexecve") fexecve(open(program, O_RDONLY), argv, envp);
}

static void spawn(const char *program)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
    if (vfork() == 0) {
        execl(program, program, NULL);
        _exit(1);
    }
    wait(NULL);
}

__attribute__((noinline)) static void ask_for_snapshots(void)
{
    for (long i = variable("SNAPSHOTS", 1); i > 0; i--)
        slowtrap_snapshot();
    SLOWTRAP_MARK(step, -1);
    exit(0);
}

static void act(const char *how, char *program)
{
    for (long i = 0; i < variable("STEPS", 3); i++)
        SLOWTRAP_MARK(step, i);
    for (long i = 0; i < variable("REQUESTS", 1); i++)
        SLOWTRAP_BEGIN(request, 7 + i, 512);
    SLOWTRAP_SCOPE(work, 42);
    leave(how, program);
    ON("vfork") spawn(program);
    ON("snapshot") ask_for_snapshots();
    ON("wait")
    {
        printf("%d\n", getpid());
        fflush(stdout);
        exit(getchar() == 0);
    }
    raise((int)variable("SIGNAL", SIGSEGV));
}

int main(int argc, char **argv)
{
    char *program = argc > 2 ? argv[2] : "/no/such/program";

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!getenv("CHILDREN"))
        act(argv[1], program);
    for (long i = 0; i < variable("CHILDREN", 0); i++) {
        if (fork() == 0)
            act(argv[1], program);
        wait(NULL);
    }
    return 0;
}
