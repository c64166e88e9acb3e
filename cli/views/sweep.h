/* The results of `slowtrap sweep`, from their JSON. */
#ifndef CLI_VIEWS_SWEEP_H
#define CLI_VIEWS_SWEEP_H

#include <jansson.h>
#include <stdio.h>

/* One function: its worst call, its slow regions and its chart. */
void sweep_print(FILE *out, const json_t *result);

/* A line for each function of a list. */
void sweep_print_ranking(FILE *out, const json_t *results);

#endif
