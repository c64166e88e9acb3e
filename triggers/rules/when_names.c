/* The conditions that are globs over a name: "process", "thread" and "inside". */
#include "triggers/rules/fields.h"
#include "triggers/rules/when.h"

/* Takes over `globs`, which may be NULL. */
static json_t *add(struct when *when, enum test_kind kind, json_t *globs)
{
    when_add_globs(when, kind, globs);
    return list_simplify(globs);
}

static json_t *read_process(struct when *when, json_t *value, struct error *error)
{
    return add(when, TEST_PROCESS, field_read_globs(value, error));
}

static json_t *read_thread(struct when *when, json_t *value, struct error *error)
{
    return add(when, TEST_THREAD, field_read_thread_globs(value, error));
}

static json_t *read_inside(struct when *when, json_t *value, struct error *error)
{
    return add(when, TEST_INSIDE, field_read_globs(value, error));
}

static char *explain_process(const json_t *globs)
{
    return field_alternatives("the process is named", globs);
}

static char *explain_thread(const json_t *globs)
{
    return field_alternatives("the thread is named", globs);
}

static char *explain_inside(const json_t *globs)
{
    return field_alternatives("the thread is inside a span of", globs);
}

const struct condition process_condition = {read_process, explain_process};
const struct condition thread_condition = {read_thread, explain_thread};
const struct condition inside_condition = {read_inside, explain_inside};
