#include "triggers/monitor/window.h"

#include <stdlib.h>
#include <string.h>

#include "triggers/base/memory.h"

/* Old breaches that are kept beyond the rule's count, for others that are read late. */
#define SPARE_TIMES 1024U

static void drop(struct window *window, size_t first, size_t count)
{
    window->count -= count;
    memmove(&window->times_ns[first], &window->times_ns[first + count],
            (window->count - first) * sizeof(uint64_t));
}

/* Returns its place. */
static size_t insert(struct window *window, uint64_t time_ns)
{
    size_t place = window->count++;

    window->times_ns =
        must_reserve(window->times_ns, &window->capacity, window->count, sizeof(uint64_t));
    for (; place > 0 && window->times_ns[place - 1] > time_ns; place--)
        window->times_ns[place] = window->times_ns[place - 1];
    window->times_ns[place] = time_ns;
    return place;
}

bool window_completes(struct window *window, const struct rule *rule, uint64_t time_ns)
{
    if (rule->count <= 1)
        return true;
    if (window->count >= rule->count + 2 * SPARE_TIMES)
        drop(window, 0, SPARE_TIMES);

    const size_t place = insert(window, time_ns);
    const size_t others = rule->count - 1;

    for (size_t first = place > others ? place - others : 0;
         first <= place && first + others < window->count; first++) {
        if (rule->within_ns == 0 ||
            window->times_ns[first + others] - window->times_ns[first] <= rule->within_ns) {
            drop(window, first, rule->count);
            return true;
        }
    }
    return false;
}

void window_free(struct window *window)
{
    free(window->times_ns);
    *window = (struct window){0};
}
