/* An incident's samples, with equal stacks merged. */
#ifndef CLI_REPORT_PROFILE_H
#define CLI_REPORT_PROFILE_H

#include <jansson.h>

/* Returns a new `Profile` of page/data.js. */
json_t *profile_json(const json_t *samples);

#endif
