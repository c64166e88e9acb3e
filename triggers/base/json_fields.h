/* Fields of untrusted JSON objects. One that is absent or of another type reads as the default. */
#ifndef TRIGGERS_BASE_JSON_FIELDS_H
#define TRIGGERS_BASE_JSON_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

static inline bool is_count(const json_t *json)
{
    return json_is_integer(json) && json_integer_value(json) >= 0;
}

static inline uint64_t as_count(const json_t *json)
{
    return is_count(json) ? (uint64_t)json_integer_value(json) : 0;
}

static inline uint64_t field_count(const json_t *object, const char *key)
{
    return as_count(json_object_get(object, key));
}

static inline const char *field_text(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : otherwise;
}

/* A new JSON integer, capped at what one holds. */
static inline json_t *count_json(uint64_t count)
{
    return json_integer(count < INT64_MAX ? (json_int_t)count : INT64_MAX);
}

#endif
