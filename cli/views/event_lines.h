/* Prints a trace's events one to a line, as text or JSON, fast enough for millions of them. */
#ifndef CLI_VIEWS_EVENT_LINES_H
#define CLI_VIEWS_EVENT_LINES_H

#include <stdio.h>

#include "triggers/trace/event.h"

/* Set the first three fields, and the rest to zero. Errors stay in `out`, for ferror(). */
struct event_lines {
    FILE *out;
    bool is_json;
    int64_t realtime_offset_ns;

    int64_t second; /* of the last event, and its text up to the point */
    struct text second_text;
    size_t used;
    char buffer[65536];
};

void event_lines_print(struct event_lines *lines, const struct event *event,
                       const struct trace_thread *thread);

/* Hands what is buffered to `out`. */
void event_lines_flush(struct event_lines *lines);

#endif
