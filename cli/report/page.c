#include "cli/report/page.h"

#include <stdlib.h>
#include <string.h>

#include "triggers/base/error.h"
#include "triggers/base/json_write.h"

#define DATA_MARKER "<!-- data -->"

/* mk/report.mk joins the files of page/ into these bytes. */
static const unsigned char page[] = {
#include "report_page.inc"
    0};

static const char *data_marker(void)
{
    return strstr((const char *)page, DATA_MARKER);
}

void page_begin(FILE *out)
{
    fwrite(page, 1, (size_t)(data_marker() - (const char *)page), out);
}

void page_end(FILE *out)
{
    fputs(data_marker() + strlen(DATA_MARKER), out);
}

/* Within a script element only "<" means anything to HTML, and JSON has it only in strings. */
static void write_inert(FILE *out, const char *json_text)
{
    for (const char *bracket; (bracket = strchr(json_text, '<')); json_text = bracket + 1) {
        fwrite(json_text, 1, (size_t)(bracket - json_text), out);
        fputs("\\u003C", out);
    }
    fputs(json_text, out);
}

void page_block(FILE *out, const char *kind, size_t index, json_t *json)
{
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);

    if (memory)
        json_write_part(memory, json);
    if (!memory || fclose(memory) != 0 || !text) {
        say("out of memory");
        exit(EXIT_FAILURE);
    }
    fprintf(out, "<script type=\"application/json\" id=\"%s-%zu\">", kind, index);
    write_inert(out, text);
    fputs("</script>\n", out);
    free(text);
    json_decref(json);
}
