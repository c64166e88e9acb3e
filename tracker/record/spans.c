#include "tracker/record/spans.h"

static uint32_t bounded_depth(const struct thread_area *area)
{
    const uint32_t depth = load_relaxed(&area->span_depth);

    return depth < MAX_SPAN_DEPTH ? depth : MAX_SPAN_DEPTH;
}

void spans_unwind(struct thread_area *area, uint32_t depth)
{
    for (uint32_t open = bounded_depth(area); open > depth; open--) {
        store_relaxed(&area->spans[open - 1].begin_ticks, 0);
        fence_signal();
        store_relaxed(&area->span_depth, open - 1);
    }
}

/* A span is over if its struct is being used again, or lies in a frame that has been left. */
static bool was_left(const struct thread *thread, const void *old_owner, const void *new_owner,
                     uintptr_t stack_pointer)
{
    return old_owner == new_owner ||
           ((uintptr_t)old_owner < stack_pointer && stack_holds(&thread->stack, stack_pointer) &&
            stack_holds(&thread->stack, (uintptr_t)old_owner));
}

uint32_t spans_repair(struct thread *thread, const void *owner, uintptr_t stack_pointer)
{
    const uint32_t open = bounded_depth(thread->area);
    uint32_t depth = 0;

    while (depth < open && !was_left(thread, thread->span_owners[depth], owner, stack_pointer))
        depth++;
    spans_unwind(thread->area, depth);
    if (depth == MAX_SPAN_DEPTH)
        thread_count_loss(thread, LOSS_SPAN_DEPTH);
    return depth;
}
