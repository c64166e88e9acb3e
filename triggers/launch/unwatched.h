/* Explains why a program made no segment. */
#ifndef TRIGGERS_LAUNCH_UNWATCHED_H
#define TRIGGERS_LAUNCH_UNWATCHED_H

#include <stdbool.h>

/* The cause and its cure, to follow the program's name. `name` is looked up as by execvp(). */
const char *unwatched_reason(const char *name, bool was_preloaded);

#endif
