#include "cli/top/page.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "triggers/base/memory.h"
#include "triggers/base/text.h"

void page_add(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    page->lines = must_reserve(page->lines, &page->capacity, page->count + 1, sizeof(struct line));
    page->lines[page->count++] = (struct line){style, text_printable(text)};
    free(text);
}

void page_free(struct page *page)
{
    for (size_t i = 0; i < page->count; i++)
        free(page->lines[i].text);
    free(page->lines);
    *page = (struct page){0};
}

char *page_cell(const char *bytes, size_t columns)
{
    char *text = text_printable(bytes);
    const size_t width = text_width(text);

    if (width > columns && columns > 2) {
        const size_t head = (columns - 2) / 2;
        char *cut = must_format("%.*s~%s", (int)text_fit(text, head), text,
                                text + text_fit(text, width - (columns - 1 - head)));

        free(text);
        text = cut;
    }
    text[text_fit(text, columns)] = '\0';

    char *cell = must_format("%s%*s", text, text_padding(text, columns), "");

    free(text);
    return cell;
}
