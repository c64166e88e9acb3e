#include "cli/report/timeline.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/report/slices.h"
#include "cli/views/phrases.h"
#include "triggers/base/memory.h"
#include "triggers/store/fields.h"
#include "triggers/trace/reader.h"

/* A begin beyond these is drawn by itself, and not joined to its end. */
#define MAX_OPEN 100000U

struct timeline {
    struct slices slices;
    struct plots *plots;
    const char *slow_id; /* or NULL */
    json_t *threads;     /* names, by thread ID */
    void *open;          /* a tsearch() tree of the begins that wait for their end */
    size_t open_count;
};

static int by_operation(const void *left, const void *right)
{
    const struct event *a = &((const struct slice *)left)->event;
    const struct event *b = &((const struct slice *)right)->event;

    if (a->probe != b->probe)
        return (uintptr_t)a->probe < (uintptr_t)b->probe ? -1 : 1;
    if (a->key.size != b->key.size)
        return a->key.size - b->key.size;
    return memcmp(a->key.bytes, b->key.bytes, a->key.size ? a->key.size : sizeof(a->key.id));
}

/* Returns the begin of the slice's operation, to free(), or NULL. */
static struct slice *take_begin(struct timeline *timeline, const struct slice *slice)
{
    struct slice *const *node = tfind(slice, &timeline->open, by_operation);
    struct slice *begin = node ? *node : NULL;

    if (begin) {
        tdelete(slice, &timeline->open, by_operation);
        timeline->open_count--;
    }
    return begin;
}

static void add_unended(struct timeline *timeline, const struct slice *slice)
{
    struct slice *begin = take_begin(timeline, slice);

    if (begin)
        slices_add(&timeline->slices, begin);
    free(begin);
}

static void await_end(struct timeline *timeline, const struct slice *slice)
{
    struct slice *begin = must_calloc(1, sizeof(*begin));

    *begin = *slice;
    add_unended(timeline, slice);
    if (timeline->open_count < MAX_OPEN && tsearch(begin, &timeline->open, by_operation)) {
        timeline->open_count++;
        return;
    }
    slices_add(&timeline->slices, begin);
    free(begin);
}

static void join_begin(struct timeline *timeline, struct slice *end)
{
    struct slice *begin = take_begin(timeline, end);

    if (begin) {
        end->began_tid = begin->tid;
        if (end->event.values[0].type == VALUE_NONE)
            memcpy(end->event.values, begin->event.values, sizeof(end->event.values));
    }
    free(begin);
}

static bool is_essential(const struct timeline *timeline, const struct event *event)
{
    if (!event_traits[event->kind].has_key)
        return !event->probe;
    return timeline->slow_id &&
           strcmp(operation_key_text(&event->key).chars, timeline->slow_id) == 0;
}

static void add_event(struct timeline *timeline, const struct event *event, int32_t tid)
{
    struct slice slice = {*event, tid, tid, .is_essential = is_essential(timeline, event)};

    if (event->kind == EVENT_BEGIN) {
        await_end(timeline, &slice);
        return;
    }
    if (event->kind == EVENT_END)
        join_begin(timeline, &slice);
    if (event->kind == EVENT_CANCEL)
        add_unended(timeline, &slice);
    if (event_traits[event->kind].has_duration)
        plots_add_call(timeline->plots, &slice.event);
    slices_add(&timeline->slices, &slice);
}

static void add_thread(struct timeline *timeline, const struct trace_thread *thread)
{
    struct text tid;

    snprintf(tid.chars, sizeof(tid.chars), "%" PRId32, thread->tid);
    if (!json_object_get(timeline->threads, tid.chars))
        json_object_set_new(timeline->threads, tid.chars, text_json(thread->name));
}

static json_t *details_json(const struct event *event)
{
    char *text = must_strdup(event->text ? event->text : "");

    for (unsigned i = 0; i < MAX_VALUES && event->values[i].type != VALUE_NONE; i++)
        phrase_append(&text, "%s%s = %s", *text ? ", " : "",
                      trace_probe_value_name(event->probe, i), value_text(&event->values[i]).chars);
    if (event->has_outcome)
        phrase_append(&text, "%soutcome %" PRId32, *text ? ", " : "", event->outcome);
    if (event->kind == EVENT_LOST)
        phrase_append(&text, "%s events were overwritten", text_count(event->lost_count).chars);

    json_t *json = text_json(text);

    free(text);
    return json;
}

static json_t *slice_json(const struct slice *slice, uint64_t zero_ns)
{
    const struct event *event = &slice->event;
    json_t *json = json_pack("[sioIoo]", event_traits[event->kind].name, slice->tid,
                             text_json(event->probe ? event->probe->name : ""),
                             (json_int_t)(event->time_ns - event->duration_ns - zero_ns),
                             count_json(event->duration_ns), details_json(event));

    if (event_traits[event->kind].has_key) {
        json_array_append_new(json, json_string(operation_key_text(&event->key).chars));
        json_array_append_new(json, json_integer(slice->began_tid));
    }
    return json;
}

static json_t *read_slices(struct timeline *timeline, struct trace_reader *reader, int *result,
                           struct error *error)
{
    struct slices *slices = &timeline->slices;
    const struct trace_thread *thread;
    struct event event;
    json_t *json = json_array();

    while ((*result = trace_reader_next(reader, &event, &thread, error)) > 0) {
        add_thread(timeline, thread);
        add_event(timeline, &event, thread->tid);
    }
    while (timeline->open)
        add_unended(timeline, *(struct slice **)timeline->open);
    slices_finish(slices);
    for (size_t i = 0; i < slices->count; i++)
        json_array_append_new(json, slice_json(&slices->items[i], slices->slow_begin_ns));
    return json;
}

json_t *timeline_json(const struct incident *incident, size_t budget, struct plots *plots)
{
    const uint64_t end_ns = field_count(incident->json, "monotonic_ns");
    struct timeline timeline = {
        .slices = {budget, end_ns - field_count(incident->json, "duration_ns"), end_ns},
        .plots = plots,
        .slow_id = field_text(incident->json, "id", NULL),
    };
    char *path = must_format("%s/trace", incident->path);
    struct trace_reader *reader;
    struct error error;

    if (!json_object_get(incident->json, "history") && access(path, F_OK) != 0) {
        free(path);
        return NULL;
    }
    timeline.threads = json_object();

    int result = trace_reader_open(path, &reader, &error);
    const bool is_open = result == 0;
    json_t *slices = is_open ? read_slices(&timeline, reader, &result, &error) : json_array();

    if (is_open)
        trace_reader_close(reader);
    if (result < 0)
        say("%s", error.message);
    slices_free(&timeline.slices);
    free(path);
    return json_pack("{sosososb}", "threads", timeline.threads, "slices", slices, "total",
                     count_json(timeline.slices.added), "damaged", result < 0);
}
