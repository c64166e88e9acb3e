/* Why it was slow, in `slowtrap show`. */
#ifndef CLI_VIEWS_CAUSE_H
#define CLI_VIEWS_CAUSE_H

#include <jansson.h>
#include <stdio.h>

/* "blocked in futex, for a mutex held by logger (4122)"; to free(), and NULL without a verdict. */
char *cause_phrase(const json_t *cause);

/* The verdict with its evidence, and the split of the delay. */
void cause_print(FILE *out, const json_t *cause);

#endif
