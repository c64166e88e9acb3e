/* A labelled block of lines in `slowtrap show`. Whatever goes through it is safe for a terminal. */
#ifndef CLI_VIEWS_SECTION_H
#define CLI_VIEWS_SECTION_H

#include <stdio.h>

#include "triggers/base/wrap.h"

#define LABEL_COLUMNS 10

struct section {
    FILE *out;
    const char *label; /* shown beside the first line only */
};

/* What does not fit the screen goes on further in. */
void section_line(struct section *section, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Breaks a sentence between words to fit the screen. */
void section_paragraph(struct section *section, const char *text);

#endif
