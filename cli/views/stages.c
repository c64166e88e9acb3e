#include "cli/views/stages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/views/phrases.h"
#include "cli/views/section.h"
#include "triggers/base/json_fields.h"
#include "triggers/base/text.h"

#define NAME_COLUMNS 12U
#define DURATION_COLUMNS 8U

/* `place` has the `tid` and `thread`. */
static void print_part(struct section *section, const char *name, uint64_t duration_ns,
                       uint64_t total_ns, const json_t *place, const char *remark)
{
    const struct text duration = text_duration(duration_ns);
    const char *thread = field_text(place, "thread", "thread");

    section_line(section, "%s%*s %*s%s %3.0f%%  from %s (%" PRIu64 ")%s", name,
                 text_padding(name, NAME_COLUMNS), "",
                 text_padding(duration.chars, DURATION_COLUMNS), "", duration.chars,
                 total_ns != 0 ? 100 * (double)duration_ns / (double)total_ns : 0, thread,
                 field_count(place, "tid"), remark);
}

void stages_print(FILE *out, const json_t *incident)
{
    const json_t *outcome = json_object_get(incident, "outcome");
    const json_t *stages = json_object_get(incident, "stages");
    const uint64_t total_ns = field_count(incident, "duration_ns");
    const uint64_t lead_ns = field_count(json_array_get(stages, 0), "offset_ns");
    const bool has_ended = strcmp(field_text(incident, "kind", ""), "threshold") == 0;
    struct section section = {out, "stages"};
    const json_t *stage;
    size_t i;

    if (json_is_integer(outcome))
        section_line(&(struct section){out, "outcome"}, "%" JSON_INTEGER_FORMAT,
                     json_integer_value(outcome));
    if (lead_ns > total_ns / 100)
        print_part(&section, "(no stage)", lead_ns, total_ns, json_object_get(incident, "began"),
                   "");
    json_array_foreach(stages, i, stage) {
        print_part(&section, field_text(stage, "name", "(no name)"),
                   field_count(stage, "duration_ns"), total_ns, stage,
                   !has_ended && i + 1 == json_array_size(stages) ? ", unfinished" : "");
    }
    if (json_is_true(json_object_get(incident, "stages_truncated")))
        section_line(&section, "the last one includes all later stages");
}
