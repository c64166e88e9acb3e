/* The value of --cpus. */
#ifndef CLI_CPU_LIST_H
#define CLI_CPU_LIST_H

#include "triggers/base/error.h"

/* Pins this process to a list such as "0-1,4". Returns 0, or a negative errno with `error` set. */
int cpu_list_pin(const char *list, struct error *error);

#endif
