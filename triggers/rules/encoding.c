#include "triggers/rules/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "triggers/base/memory.h"

struct encoding {
    const char *name;
    size_t unit_size;
    size_t low_byte; /* where in a unit an ASCII character stands */
    const char *mark;
};

/* The wider come first, because the mark of UTF-32LE starts with that of UTF-16LE. */
static const struct encoding encodings[] = {
    {"UTF-32LE", 4, 0, "\xff\xfe\0\0"},
    {"UTF-32BE", 4, 3, "\0\0\xfe\xff"},
    {"UTF-16LE", 2, 0, "\xff\xfe"},
    {"UTF-16BE", 2, 1, "\xfe\xff"},
};

/* JSON starts with ASCII, so without a mark the zeros around that character tell the encoding. */
static const struct encoding *detect(const char *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        const struct encoding *encoding = &encodings[i];
        char ascii[4] = {0};
        if (size < encoding->unit_size)
            continue;
        ascii[encoding->low_byte] = bytes[encoding->low_byte];
        if (memcmp(bytes, encoding->mark, encoding->unit_size) == 0 ||
            memcmp(bytes, ascii, encoding->unit_size) == 0)
            return encoding;
    }
    return NULL;
}

/* `text` has room for twice `*size` bytes. Updates `size` to what was written there. */
static int convert(const char *name, const char *bytes, size_t *size, char *text,
                   struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1)
        return error_set(error, ENOTSUP, "this system cannot read %s; save the file as UTF-8",
                         name);

    char *input = (char *)bytes; /* iconv() only reads it */
    char *output = text;
    size_t room = 2 * *size;
    const size_t result = iconv(converter, &input, size, &output, &room);
    iconv_close(converter);
    if (result == (size_t)-1)
        return error_set(error, EILSEQ, "broken %s at byte %td; save the file as UTF-8", name,
                         input - bytes);
    *size = (size_t)(output - text);
    return 0;
}

char *encoding_to_utf8(const void *bytes, size_t size, struct error *error)
{
    const struct encoding *encoding = detect(bytes, size);
    char *text = must_calloc(size + 1, 2);
    int result = 0;

    if (encoding)
        result = convert(encoding->name, bytes, &size, text, error);
    else if (size > 0)
        memcpy(text, bytes, size);
    if (result == 0 && strlen(text) != size)
        result = error_set(error, EILSEQ, "not a text file (it has NUL bytes); give a JSON file");
    if (result == 0)
        return text;
    free(text);
    return NULL;
}
