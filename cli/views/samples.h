/* Stacks from inside a stall, in `slowtrap show`. */
#ifndef CLI_VIEWS_SAMPLES_H
#define CLI_VIEWS_SAMPLES_H

#include <jansson.h>
#include <stdio.h>

/* Merges the incident's `samples` into a tree of calls: the slow thread's, then the holder's. */
void samples_print(FILE *out, const json_t *incident);

/* Its `threads`, each with its stack. */
void threads_print(FILE *out, const json_t *incident);

#endif
