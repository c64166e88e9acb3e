#include "cli/views/section.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "triggers/base/text.h"

#define LABEL_COLUMNS 10
#define TEXT_COLUMNS (SCREEN_COLUMNS - LABEL_COLUMNS)

void section_line(struct section *section, const char *format, ...)
{
    va_list arguments;
    char *line;

    va_start(arguments, format);
    const int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;

    char *printable = text_printable(line);

    fprintf(section->out, "  %-*s%s\n", LABEL_COLUMNS - 2, section->label, printable);
    section->label = "";
    free(printable);
    free(line);
}

void section_paragraph(struct section *section, const char *text)
{
    while (strnlen(text, TEXT_COLUMNS + 1) > TEXT_COLUMNS) {
        const char *space = memrchr(text, ' ', TEXT_COLUMNS + 1);

        if (!space)
            space = strchr(text, ' ');
        if (!space)
            break;
        section_line(section, "%.*s", (int)(space - text), text);
        text = space + 1;
    }
    section_line(section, "%s", text);
}
