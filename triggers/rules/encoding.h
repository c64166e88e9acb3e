/* The encodings in which editors and shells save text. */
#ifndef TRIGGERS_RULES_ENCODING_H
#define TRIGGERS_RULES_ENCODING_H

#include <stddef.h>

#include "triggers/base/error.h"

/*
 * Turns UTF-16 and UTF-32 into UTF-8, and takes all else for UTF-8 without validating it. A
 * byte-order mark stays, as U+FEFF. Returns a string to free(), or NULL and an error.
 */
char *encoding_to_utf8(const void *bytes, size_t size, struct error *error);

#endif
