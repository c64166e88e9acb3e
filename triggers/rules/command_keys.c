#include "triggers/rules/command_keys.h"

#include <errno.h>
#include <string.h>

#include "tracker/common/clock.h"

#define DEFAULT_TIMEOUT_NS (10 * NS_PER_S)
#define EXAMPLE "[\"logger\", \"too slow\"]"

int command_key_read(void *field, json_t *value, struct error *error)
{
    const json_t *word;
    size_t i;

    if (json_array_size(value) == 0)
        return error_set(error, EINVAL,
                         "must be a list of a program and its arguments, such as " EXAMPLE
                         "; no shell splits it");
    json_array_foreach(value, i, word) {
        if (!json_is_string(word) || strlen(json_string_value(word)) != json_string_length(word))
            return error_set(error, EINVAL,
                             "has an item that is not text; write it in double quotes");
    }
    if (json_string_length(json_array_get(value, 0)) == 0)
        return error_set(error, EINVAL, "names no program; write it like " EXAMPLE);
    *(json_t **)field = json_incref(value);
    return 0;
}

json_t *command_key_write(const void *field)
{
    return json_copy(*(json_t *const *)field);
}

int command_keys_settle(struct rule *rule, struct error *error)
{
    if ((rule->actions & ACTION_COMMAND) && !rule->command)
        return error_set(error, EINVAL,
                         "the action \"command\" has nothing to run; add \"command\": " EXAMPLE);
    if (!(rule->actions & ACTION_COMMAND) && (rule->command || rule->command_timeout_ns != 0))
        return error_set(error, EINVAL, "%s would have no effect; add \"command\" to actions",
                         rule->command ? "command" : "command_timeout");
    if (rule->command && rule->command_timeout_ns == 0)
        rule->command_timeout_ns = DEFAULT_TIMEOUT_NS;
    return 0;
}
