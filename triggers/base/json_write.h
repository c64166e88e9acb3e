/* Writes JSON as jansson does, but with reals in their shortest form and safe for a terminal. */
#ifndef TRIGGERS_BASE_JSON_WRITE_H
#define TRIGGERS_BASE_JSON_WRITE_H

#include <jansson.h>
#include <stdio.h>

#include "triggers/base/text.h"

/* Both end with a newline. Errors stay in the stream, for ferror(). */
void json_write_indented(FILE *out, const json_t *json);
void json_write_line(FILE *out, const json_t *json);

/* Parts of a line, for a hot path that builds no object. Text is escaped as by text_json(). */
void json_write_part(FILE *out, const json_t *json);
void json_write_text(FILE *out, const char *bytes);

/* The shortest text that reads back as `number`. */
struct text json_real_text(double number);

#endif
