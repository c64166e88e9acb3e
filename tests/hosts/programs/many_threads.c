/* Starts and ends as many threads as its argument says, and checks that its mappings stay flat. */
#include "host.h"

static void *work(void *unused)
{
    EXERCISE_KEYED(&unused);
    return unused;
}

static long mapped_pages(void)
{
    char text[64] = "";
    const int fd = open("/proc/self/statm", O_RDONLY);

    CHECK(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
    return strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    const long count = strtol(argv[argc - 1], NULL, 10);
    long pages = 0;

    for (long i = 0; i < count; i++) {
        join(start_thread(work, NULL));
        if (i == 100)
            pages = mapped_pages();
    }
    CHECK(mapped_pages() <= pages + 64);
    plant(1);
}
