/*
 * Keeps the command from recording itself where SLOWTRAP=1 and LD_PRELOAD are set for a whole
 * machine. The loader runs .preinit_array before any library's constructor, so no segment is made.
 */
#include <string.h>

static void switch_recording_off(int argc, char **argv, char **environment)
{
    static char off[] = "SLOWTRAP=0";

    (void)argc;
    (void)argv;
    for (; *environment; environment++) {
        if (strcmp(*environment, "SLOWTRAP=1") == 0)
            *environment = off;
    }
}

__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(int, char **, char **) = switch_recording_off;
