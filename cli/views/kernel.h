/* What the kernel's events add to `slowtrap show`. */
#ifndef CLI_VIEWS_KERNEL_H
#define CLI_VIEWS_KERNEL_H

#include <jansson.h>
#include <stdio.h>

/* Takes an incident's `kernel`, or NULL. */
void kernel_print(FILE *out, const json_t *kernel);

#endif
