#include "cli/report/profile.h"

#include <stdlib.h>

#include "triggers/base/json_fields.h"

/* Returns the index of an equal item, which it appends if there is none. */
static size_t intern(json_t *items, json_t *indexes, json_t *item)
{
    char *text = json_dumps(item, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *key = text ? text : "";

    if (!json_object_get(indexes, key)) {
        json_object_set_new(indexes, key, count_json(json_array_size(items)));
        json_array_append(items, item);
    }

    const size_t index = (size_t)field_count(indexes, key);

    free(text);
    return index;
}

static json_t *stack_json(const json_t *sample, json_t *frames, json_t *frame_indexes)
{
    json_t *stack = json_array();
    json_t *frame;
    size_t i;

    json_array_foreach(json_object_get(sample, "stack"), i, frame)
        json_array_append_new(stack, count_json(intern(frames, frame_indexes, frame)));
    return json_pack("{sosbsoso}", "tid", count_json(field_count(sample, "tid")), "holder",
                     json_is_true(json_object_get(sample, "holder")), "syscall",
                     json_string(field_text(sample, "syscall", "")), "frames", stack);
}

json_t *profile_json(const json_t *samples)
{
    json_t *frames = json_array();
    json_t *stacks = json_array();
    json_t *frame_indexes = json_object();
    json_t *stack_indexes = json_object();
    const json_t *sample;
    size_t i;

    json_array_foreach(samples, i, sample) {
        json_t *stack = stack_json(sample, frames, frame_indexes);
        json_t *merged = json_array_get(stacks, intern(stacks, stack_indexes, stack));

        json_object_set_new(merged, "count", count_json(field_count(merged, "count") + 1));
        json_decref(stack);
    }
    json_decref(stack_indexes);
    json_decref(frame_indexes);
    return json_pack("{soso}", "frames", frames, "stacks", stacks);
}
