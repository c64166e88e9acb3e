#include "cli/views/kernel.h"

#include <stdlib.h>

#include "cli/views/phrases.h"
#include "cli/views/section.h"
#include "triggers/base/json_fields.h"
#include "triggers/base/text.h"

#define SHOWN_INTERRUPTS 3U

static void print_wakeups(struct section *section, const json_t *kernel)
{
    const uint64_t count = field_count(kernel, "wakeups");
    const struct text wait = text_duration(field_count(kernel, "wakeup_wait_ns"));
    char *text = NULL;

    if (count == 0)
        return;
    phrase_append(&text, "waited %s between being woken and running", wait.chars);
    if (count > 1)
        phrase_append(&text, ", over %s wake-ups; the longest wait was %s", text_count(count).chars,
                      text_duration(field_count(kernel, "longest_wakeup_wait_ns")).chars);
    section_paragraph(section, text);
    free(text);
}

static void print_interrupts(struct section *section, const json_t *kernel)
{
    const json_t *interrupts = json_object_get(kernel, "interrupts");
    char *text = NULL;

    if (json_array_size(interrupts) == 0)
        return;
    phrase_append(&text, "interrupts took %s",
                  text_duration(field_count(kernel, "interrupt_ns")).chars);
    for (size_t i = 0; i < json_array_size(interrupts) && i < SHOWN_INTERRUPTS; i++) {
        const json_t *entry = json_array_get(interrupts, i);

        phrase_append(&text, "%s%s %s", i == 0 ? ": " : ", ", field_text(entry, "name", "?"),
                      text_duration(field_count(entry, "duration_ns")).chars);
        if (field_count(entry, "count") > 1)
            phrase_append(&text, " (%s times)", text_count(field_count(entry, "count")).chars);
    }
    section_paragraph(section, text);
    free(text);
}

void kernel_print(FILE *out, const json_t *kernel)
{
    struct section section = {out, "kernel"};
    const uint64_t events = field_count(kernel, "events");
    const uint64_t lost = field_count(kernel, "lost_events");

    print_wakeups(&section, kernel);
    print_interrupts(&section, kernel);
    if (events != 0)
        section_line(&section, "%s of its events are in the trace", text_count(events).chars);
    if (lost != 0)
        section_line(&section, "about %s were overwritten", text_count(lost).chars);
}
