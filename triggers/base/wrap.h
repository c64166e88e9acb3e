/* Breaks lines to fit the screen. */
#ifndef TRIGGERS_BASE_WRAP_H
#define TRIGGERS_BASE_WRAP_H

#include <stdio.h>

#define SCREEN_COLUMNS 80U

/* The width of the terminal behind `out`, or SCREEN_COLUMNS if it is narrower or there is none. */
size_t wrap_columns(FILE *out);

/*
 * Writes `lead`, printable text and a newline. Lines break between words, and go on after `indent`
 * spaces. A word too long for that starts further left; one too long for any line is broken, after
 * a slash if it has one.
 */
void wrap_print(FILE *out, const char *lead, size_t indent, const char *printable);

/* A stream to fclose(), which passes each printable line to wrap_print(). NULL on failure. */
FILE *wrap_open(FILE *out);

#endif
