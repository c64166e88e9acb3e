/* The report's HTML, with its style and script, and the blocks of data that go into it. */
#ifndef CLI_REPORT_PAGE_H
#define CLI_REPORT_PAGE_H

#include <jansson.h>
#include <stdio.h>

/* Errors stay in the stream, for ferror(). */
void page_begin(FILE *out);
void page_end(FILE *out);

/* Writes the block "KIND-INDEX", which the page parses when it needs it, and releases `json`. */
void page_block(FILE *out, const char *kind, size_t index, json_t *json);

#endif
