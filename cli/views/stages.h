/* How an operation ended, and where its time went. */
#ifndef CLI_VIEWS_STAGES_H
#define CLI_VIEWS_STAGES_H

#include <jansson.h>
#include <stdio.h>

/* Prints the incident's outcome and stages, if it has any. */
void stages_print(FILE *out, const json_t *incident);

#endif
