#include "cli/views/section.h"

#include <stdarg.h>
#include <stdlib.h>

#include "triggers/base/memory.h"
#include "triggers/base/text.h"

#define HANGING_COLUMNS 2

static void print(struct section *section, const char *text, size_t indent)
{
    char *lead = must_format("  %-*s", LABEL_COLUMNS - 2, section->label);
    char *printable = text_printable(text);

    wrap_print(section->out, lead, indent, printable);
    section->label = "";
    free(printable);
    free(lead);
}

void section_line(struct section *section, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *line = must_vformat(format, arguments);
    va_end(arguments);
    print(section, line, LABEL_COLUMNS + HANGING_COLUMNS);
    free(line);
}

void section_paragraph(struct section *section, const char *text)
{
    print(section, text, LABEL_COLUMNS);
}
