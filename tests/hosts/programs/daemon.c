/* Double-forks into a daemon, which writes its PID into the file "pid". */
#include "host.h"

int main(void)
{
    FILE *file = fopen("pid", "w");

    EXERCISE_KEYED(1);
    if (fork() != 0)
        return 0;
    CHECK(setsid() > 0);
    if (fork() != 0)
        _exit(0);
    CHECK(chdir("/") == 0);
    EXERCISE_KEYED(2);
    plant(1);
    fprintf(file, "%d", getpid());
    return fclose(file);
}
