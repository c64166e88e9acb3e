/*
 * The source lines around the frames of a report. An incident may come from anyone and a report
 * may go to anyone, so a frame's `file` is only a request. A file is quoted if, with all links
 * resolved, it lies under the folder that the user chose, has no hidden part in its path from
 * there, is named like source code, and is a regular file of text.
 */
#ifndef CLI_REPORT_QUOTES_H
#define CLI_REPORT_QUOTES_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "triggers/base/error.h"

struct quotes {
    char *root;     /* NULL if nothing is quoted */
    bool relocates; /* whether a file may be found by the end of its path */
    json_t *wanted; /* by `file`, an object whose keys are lines */
};

/*
 * Without a `folder` it takes the working folder, unless that is the user's home or above it.
 * Returns 0 or a negative errno. All zeros is a `struct quotes` that quotes nothing.
 */
int quotes_open(struct quotes *quotes, const char *folder, struct error *error);

/* Asks for the lines around each frame of an array. */
void quotes_want(struct quotes *quotes, const json_t *frames);

/* Returns a new array of page/data.js's `Quote`. */
json_t *quotes_read(const struct quotes *quotes);

void quotes_close(struct quotes *quotes);

/* To free(); NULL for a link, or for anything but a regular file without zero bytes. */
char *read_text(const char *path, off_t max_bytes, struct stat *status);

#endif
