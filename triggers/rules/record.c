/* A key of "record" is one row of `keys`. */
#include "triggers/rules/record.h"

#include <errno.h>
#include <stdlib.h>

#include "triggers/base/memory.h"
#include "triggers/rules/fields.h"
#include "triggers/rules/rules.h"
#include "triggers/rules/words.h"

struct record_key {
    const char *name;
    /* Returns a new value that reads back the same, or NULL and a message that follows the name. */
    json_t *(*read)(const json_t *value, struct error *error);
    void (*explain)(FILE *out, const json_t *value);
};

static void explain_threads(FILE *out, const json_t *globs)
{
    char *text = field_alternatives("Only threads named", globs);

    fprintf(out, "%s are recorded. On all others, probes are off.\n", text);
    free(text);
}

static void explain_stream(FILE *out, const json_t *globs)
{
    char *text = field_alternatives("Every event of the probes", globs);

    fprintf(out, "%s is streamed to disk.\n", text);
    free(text);
}

static const struct record_key keys[] = {
    {"threads", field_read_thread_globs, explain_threads},
    {"stream", field_read_globs, explain_stream},
};

static int read_keys(json_t *record, json_t *object, struct error *error)
{
    static const struct vocabulary vocabulary = {"key", keys, COUNT_OF(keys), sizeof(keys[0])};
    json_t *values[COUNT_OF(keys)] = {NULL};
    struct error cause;

    if (!json_is_object(object))
        return error_set(error, EINVAL,
                         "record is not an object; write it like {\"threads\": \"servo-*\"}");
    if (words_sort_members(&vocabulary, object, values, &cause) < 0)
        return error_set(error, EINVAL, "record: %s", cause.message);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!values[i])
            continue;

        json_t *value = keys[i].read(values[i], &cause);

        if (!value)
            return error_set(error, EINVAL, "record.%s %s", keys[i].name, cause.message);
        if (json_array_extend(json_object_get(record, keys[i].name), value) != 0)
            json_object_set(record, keys[i].name, value);
        json_decref(value);
    }
    return 0;
}

int record_read(json_t **record, json_t *value, struct error *error)
{
    json_t *merged = *record ? json_deep_copy(*record) : json_object();
    const int result = read_keys(merged, value, error);

    json_decref(result == 0 ? *record : merged);
    if (result == 0)
        *record = merged;
    return result;
}

void record_explain(FILE *out, const json_t *record)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *value = json_object_get(record, keys[i].name);

        if (value)
            keys[i].explain(out, value);
    }
}

int rules_add_stream(struct rule_set *set, const char *glob, struct error *error)
{
    json_t *object = json_pack("{s:s}", "stream", glob);
    struct error cause = {"not valid UTF-8"};
    const int result = object ? record_read(&set->record, object, &cause) : -EILSEQ;

    json_decref(object);
    return result < 0 ? error_set(error, -result, "--stream %.128s: %s", glob, cause.message) : 0;
}

const char *rules_streamed_glob(const struct rule_set *set, size_t index)
{
    return json_string_value(json_array_get(json_object_get(set->record, "stream"), index));
}
