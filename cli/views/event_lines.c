/* Formats the common cases by hand, because printf() costs more than reading the event does. */
#include "cli/views/event_lines.h"

#include <stdlib.h>
#include <string.h>

#include "triggers/base/json_write.h"

#define NS_PER_SECOND 1000000000
#define NS_DIGITS 9

void event_lines_flush(struct event_lines *lines)
{
    fwrite(lines->buffer, 1, lines->used, lines->out);
    lines->used = 0;
}

static inline void put_bytes(struct event_lines *lines, const char *bytes, size_t size)
{
    if (size > sizeof(lines->buffer) - lines->used) {
        event_lines_flush(lines);
        fwrite(bytes, 1, size, lines->out);
        return;
    }
    memcpy(lines->buffer + lines->used, bytes, size);
    lines->used += size;
}

static inline void put(struct event_lines *lines, const char *text)
{
    put_bytes(lines, text, strlen(text));
}

static void put_digits(struct event_lines *lines, uint64_t number, int min_digits)
{
    char digits[20];
    char *const end = digits + sizeof(digits);
    char *start = end;

    do {
        *--start = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0 || end - start < min_digits);
    put_bytes(lines, start, (size_t)(end - start));
}

static void put_unsigned(struct event_lines *lines, uint64_t number)
{
    put_digits(lines, number, 1);
}

static void put_signed(struct event_lines *lines, int64_t number)
{
    if (number < 0)
        put(lines, "-");
    put_unsigned(lines, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

static void put_time(struct event_lines *lines, uint64_t time_ns)
{
    const int64_t unix_ns = (int64_t)time_ns + lines->realtime_offset_ns;
    const int64_t rest_ns = (unix_ns % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND;
    const int64_t second = (unix_ns - rest_ns) / NS_PER_SECOND;

    if (second != lines->second || !lines->second_text.chars[0]) {
        lines->second = second;
        lines->second_text = text_time(unix_ns);
        strchr(lines->second_text.chars, '.')[1] = '\0';
    }
    put(lines, lines->second_text.chars);
    put_digits(lines, (uint64_t)rest_ns, NS_DIGITS);
    put(lines, "Z");
}

static void put_escaped_json(struct event_lines *lines, const char *name)
{
    char *quoted = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&quoted, &size);

    if (!out)
        return;
    json_write_text(out, name);
    if (fclose(out) == 0 && size >= 2)
        put_bytes(lines, quoted + 1, size - 2);
    free(quoted);
}

/* Untrusted bytes, as terminal-safe text or as the inside of a JSON string. */
static void put_name(struct event_lines *lines, const char *name)
{
    const unsigned char *end = (const unsigned char *)name;

    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (!*end) {
        put_bytes(lines, name, (size_t)((const char *)end - name));
    } else if (lines->is_json) {
        put_escaped_json(lines, name);
    } else {
        char *printable = text_printable(name);

        put(lines, printable);
        free(printable);
    }
}

/* A name that an earlier value has too gets its position, or JSON readers would lose one value. */
static void put_value_name(struct event_lines *lines, const struct trace_probe *probe,
                           unsigned index)
{
    put_name(lines, probe->value_names[index]);
    for (unsigned i = 0; i < index; i++) {
        if (strcmp(probe->value_names[i], probe->value_names[index]) == 0) {
            put(lines, "#");
            put_unsigned(lines, index + 1);
            return;
        }
    }
}

static void put_key(struct event_lines *lines, const struct operation_key *key)
{
    if (key->size == 0)
        put_unsigned(lines, key->id);
    else
        put(lines, operation_key_text(key).chars);
}

/* Starts a field: ` name=` or `,"name":`. */
static inline void put_label(struct event_lines *lines, const char *name)
{
    put(lines, lines->is_json ? ",\"" : " ");
    put(lines, name);
    put(lines, lines->is_json ? "\":" : "=");
}

static void put_json_quote(struct event_lines *lines)
{
    if (lines->is_json)
        put(lines, "\"");
}

static void put_fields(struct event_lines *lines, const struct event *event)
{
    const struct event_traits *traits = &event_traits[event->kind];

    if (traits->has_duration) {
        put_label(lines, "duration_ns");
        put_unsigned(lines, event->duration_ns);
    }
    if (event->kind == EVENT_LOST) {
        put_label(lines, "count");
        put_unsigned(lines, event->lost_count);
    }
    if (traits->has_key) {
        put_label(lines, "id");
        put_json_quote(lines);
        put_key(lines, &event->key);
        put_json_quote(lines);
    }
    if (event->has_outcome) {
        put_label(lines, "outcome");
        put_signed(lines, event->outcome);
    }
}

static void put_event_text(struct event_lines *lines, const struct event *event)
{
    if (!event->text)
        return;
    put_label(lines, event_traits[event->kind].text_name);
    put_json_quote(lines);
    put_name(lines, event->text);
    put_json_quote(lines);
}

static void put_text_value(struct event_lines *lines, const struct value *value)
{
    if (value->type == VALUE_SIGNED)
        put_signed(lines, (int64_t)value->low);
    else if (value->type == VALUE_UNSIGNED)
        put_unsigned(lines, value->low);
    else
        put(lines, value_text(value).chars);
}

static void put_text_line(struct event_lines *lines, const struct event *event,
                          const struct trace_thread *thread)
{
    put_time(lines, event->time_ns);
    put(lines, " ");
    put_name(lines, thread->name);
    put(lines, "[");
    put_signed(lines, thread->tid);
    put(lines, "] ");
    put_name(lines, event->probe ? event->probe->name : "-");
    put(lines, " ");
    put(lines, event_traits[event->kind].name);
    put_fields(lines, event);
    for (unsigned i = 0; event->probe && i < MAX_VALUES; i++) {
        if (event->values[i].type == VALUE_NONE)
            continue;
        put(lines, " ");
        put_value_name(lines, event->probe, i);
        put(lines, "=");
        put_text_value(lines, &event->values[i]);
    }
    put_event_text(lines, event);
    put(lines, "\n");
}

static void put_json_value(struct event_lines *lines, const struct value *value)
{
    json_t *json = value_json(value);

    if (json_is_integer(json)) {
        put_signed(lines, json_integer_value(json));
    } else if (json_is_real(json)) {
        put(lines, json_real_text(json_real_value(json)).chars);
    } else if (json_is_string(json)) {
        put(lines, "\"");
        put(lines, json_string_value(json));
        put(lines, "\"");
    } else {
        put(lines, "null");
    }
    json_decref(json);
}

static void put_json_probe(struct event_lines *lines, const struct event *event)
{
    bool is_first = true;

    put(lines, ",\"probe\":\"");
    put_name(lines, event->probe->name);
    put(lines, "\",\"values\":{");
    for (unsigned i = 0; i < MAX_VALUES; i++) {
        if (event->values[i].type == VALUE_NONE)
            continue;
        put(lines, is_first ? "\"" : ",\"");
        put_value_name(lines, event->probe, i);
        put(lines, "\":");
        put_json_value(lines, &event->values[i]);
        is_first = false;
    }
    put(lines, "}");
}

static void put_json_line(struct event_lines *lines, const struct event *event,
                          const struct trace_thread *thread)
{
    put(lines, "{\"time\":\"");
    put_time(lines, event->time_ns);
    put(lines, "\",\"pid\":");
    put_signed(lines, thread->pid);
    put(lines, ",\"tid\":");
    put_signed(lines, thread->tid);
    put(lines, ",\"thread\":\"");
    put_name(lines, thread->name);
    put(lines, "\",\"kind\":\"");
    put(lines, event_traits[event->kind].name);
    put(lines, "\"");
    if (event->probe)
        put_json_probe(lines, event);
    put_fields(lines, event);
    put_event_text(lines, event);
    put(lines, "}\n");
}

void event_lines_print(struct event_lines *lines, const struct event *event,
                       const struct trace_thread *thread)
{
    if (lines->is_json)
        put_json_line(lines, event, thread);
    else
        put_text_line(lines, event, thread);
}
