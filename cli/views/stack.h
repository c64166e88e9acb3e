/* A stack in `slowtrap show`. */
#ifndef CLI_VIEWS_STACK_H
#define CLI_VIEWS_STACK_H

#include <jansson.h>

#include "cli/views/section.h"

/* Prints the "stack" and "stack_truncated" of `owner`: an incident, or a part of one. */
void stack_print(struct section *section, const json_t *owner);

/* "servo.c:41", or "libm.so.6+0x3f20"; to free(). */
char *stack_frame_place(const json_t *frame);

#endif
