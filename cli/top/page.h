/* Lines of text with a style each, made before it is known how they will be shown. */
#ifndef CLI_TOP_PAGE_H
#define CLI_TOP_PAGE_H

#include <stddef.h>

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_PROCESS,
    STYLE_ALARM,
    STYLE_QUIET,
    STYLE_CHOSEN
};

struct line {
    enum style style;
    char *text; /* safe for a terminal */
};

/* All zeros is empty. */
struct page {
    struct line *lines;
    size_t count, capacity;
};

void page_add(struct page *page, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void page_free(struct page *page);

/* Printable text to free() of just that width: padded, or cut in the middle. */
char *page_cell(const char *bytes, size_t columns);

#endif
