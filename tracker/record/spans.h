/*
 * A thread's stack of open spans, which the monitor reads to find timeouts.
 *
 * It is only a notice: a span's time and values are in the caller's struct, so a span is timed
 * correctly even when longjmp() or a switch of fibers has upset this stack. Entries at and above
 * `span_depth` have a `begin_ticks` of 0. The depth rises before an entry is filled and falls after
 * it is cleared, so a signal handler never uses an entry that the code it interrupted is using.
 */
#ifndef TRACKER_RECORD_SPANS_H
#define TRACKER_RECORD_SPANS_H

#include "tracker/thread.h"

/* Forgets the spans that were left without an end, and returns the depth for a new one. */
uint32_t spans_repair(struct thread *thread, const void *owner, uintptr_t stack_pointer);

/* Forgets every span at or above `depth`. */
void spans_unwind(struct thread_area *area, uint32_t depth);

/* Fills all of an opening but its time. */
HOT_INLINE void opening_fill(struct opening *opening, uint32_t meta, const uint64_t *values)
{
    fence_release(); /* the cleared time before the new contents; pairs with opening_copy() */
    store_relaxed(&opening->meta, meta);
    for (uint32_t i = 0; i < meta_value_words(meta); i++)
        store_relaxed(&opening->values[i], values[i]);
}

/* A quick test for spans_repair(). Several spans of one frame may have been left, in any order. */
HOT_INLINE bool spans_look_upset(const struct thread *thread, uint32_t depth, const void *owner,
                                 uintptr_t stack_pointer)
{
    if (depth >= MAX_SPAN_DEPTH || (uintptr_t)thread->span_owners[depth - 1] < stack_pointer)
        return true;
    while (depth-- > 0) {
        if (thread->span_owners[depth] == owner)
            return true;
    }
    return false;
}

/* Returns the depth of a new span, which is MAX_SPAN_DEPTH if there is no room to note it. */
HOT_INLINE uint32_t spans_push(struct thread *thread, const void *owner, uintptr_t stack_pointer)
{
    uint32_t depth = load_relaxed(&thread->area->span_depth);

    if (depth != 0 && unlikely(spans_look_upset(thread, depth, owner, stack_pointer))) {
        depth = spans_repair(thread, owner, stack_pointer);
        if (depth == MAX_SPAN_DEPTH)
            return depth;
    }
    /* The owner also before the depth, or a signal handler would judge the entry by an old one. */
    store_relaxed(&thread->span_owners[depth], owner);
    fence_signal();
    store_relaxed(&thread->area->span_depth, depth + 1);
    fence_signal();
    store_relaxed(&thread->span_owners[depth], owner);
    return depth;
}

/* Closes the innermost span and returns true, if that is the one at `depth`. */
HOT_INLINE bool spans_pop(struct thread_area *area, uint32_t depth)
{
    if (unlikely(load_relaxed(&area->span_depth) != depth + 1))
        return false;
    store_relaxed(&area->spans[depth].begin_ticks, 0);
    fence_signal();
    store_relaxed(&area->span_depth, depth);
    return true;
}

#endif
