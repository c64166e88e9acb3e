/* Overwrites its own segment with noise from the seed in its argument, and goes on probing. */
#include "host.h"

static uint64_t noise;

static void scribble(uint64_t *word, const uint64_t *end)
{
    for (; word < end; word++) {
        noise = noise * UINT64_C(6364136223846793005) + 1;
        /* Small numbers pass more checks. */
        if (noise >> 62 != 0)
            *word = noise >> (noise >> 32) % 64;
    }
}

static void scribble_over_segment(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[1024];

    while (fgets(line, sizeof(line), maps)) {
        char *rest;
        const uintptr_t start = strtoull(line, &rest, 16);

        if (strstr(line, " rw-s ") && strstr(line, getenv("SLOWTRAP_DIR")))
            scribble((uint64_t *)start, (uint64_t *)(uintptr_t)strtoull(rest + 1, NULL, 16));
    }
    fclose(maps);
}

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++)
        EXERCISE_KEYED(i);
    plant(0);
    return unused;
}

int main(int argc, char **argv)
{
    noise = strtoull(argv[argc - 1], NULL, 10);
    work(NULL);
    SLOWTRAP_BEGIN(quick, 5000, 1);
    scribble_over_segment();
    SLOWTRAP_END(quick, 5000);
    work(NULL);
    join(start_thread(work, NULL));

    const pid_t child = fork();

    if (child == 0)
        work(NULL);
    else
        await_success(child);
}
