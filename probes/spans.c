/* The entry points of the probes that stay on one thread: spans, laps and marks. */
#include "tracker/record/spans.h"

#include "probes/setup.h"
#include "tracker/record/measure.h"

/* The clock is read last, so that neither set-up nor this bookkeeping is in the duration. */
void slowtrap_impl_span_open(struct slowtrap_span *span, struct slowtrap_probe *probe)
{
    struct thread *thread = setup_thread_for(probe);

    span->probe = thread ? probe : NULL;
    if (unlikely(!thread))
        return;

    const uint32_t depth = spans_push(thread, span, (uintptr_t)__builtin_dwarf_cfa());

    span->depth = depth;
    if (unlikely(depth == MAX_SPAN_DEPTH)) {
        span->begin_ticks = host_ticks();
        return;
    }

    struct opening *opening = &thread->area->spans[depth];

    opening_fill(opening, meta_make(RECORD_SPAN, probe->index, span->values.shape),
                 span->values.words);
    span->begin_ticks = host_ticks();
    store_release(&opening->begin_ticks, span->begin_ticks);
}

void slowtrap_span_begin(struct slowtrap_span *span, struct slowtrap_probe *probe,
                         const struct slowtrap_values *values)
{
    span->probe = NULL;
    if (!slowtrap_impl_on(probe))
        return;
    span->values.shape = shape_of(values);
    for (uint32_t i = 0; values && i < meta_value_words(span->values.shape); i++)
        store_relaxed(&span->values.words[i], values->words[i]);
    slowtrap_impl_span_open(span, probe);
}

/*
 * For a span that is not this thread's innermost: those inside it were left by longjmp(), or it has
 * moved with its fiber, or it began before a fork. Returns NULL if it is not to be timed.
 */
SLOW_PATH static struct thread *close_out_of_turn(const struct slowtrap_span *span)
{
    const bool is_the_parents = span->begin_ticks < host.started_ticks;
    struct thread *thread =
        is_the_parents || !host.recording ? NULL : setup_thread_for(span->probe);

    if (thread && span->depth < MAX_SPAN_DEPTH && thread->span_owners[span->depth] == span)
        spans_unwind(thread->area, span->depth);
    return thread;
}

bool slowtrap_span_end(struct slowtrap_span *span)
{
    const uint64_t now_ticks = host_ticks();
    const struct slowtrap_probe *probe = span->probe;
    struct thread *thread = current_thread;

    if (unlikely(!probe))
        return false;
    if (unlikely(!thread || !spans_pop(thread->area, span->depth)))
        thread = close_out_of_turn(span);
    span->probe = NULL;
    if (unlikely(!thread))
        return false;

    const struct ring_entry entry = {
        .meta = meta_make(RECORD_SPAN, probe->index, span->values.shape),
        .ticks = now_ticks,
        .duration_ticks = measure_elapsed(thread, span->begin_ticks, now_ticks),
        .values = span->values.words,
    };

    return measure_finish(thread, &entry, NULL, CALLER_PC());
}

bool slowtrap_lap(struct slowtrap_probe *probe, const struct slowtrap_values *values)
{
    struct thread *thread = likely(slowtrap_impl_on(probe)) ? setup_thread_for(probe) : NULL;

    if (unlikely(!thread))
        return false;

    uint64_t *last_lap = &thread->area->tallies[probe->index].last_lap_ticks;
    const uint64_t last_ticks = load_relaxed(last_lap);
    const uint64_t now_ticks = host_ticks();

    store_relaxed(last_lap, now_ticks);
    if (unlikely(last_ticks == 0))
        return false;

    const struct ring_entry entry = {
        .meta = meta_make(RECORD_LAP, probe->index, shape_of(values)),
        .ticks = now_ticks,
        .duration_ticks = measure_elapsed(thread, last_ticks, now_ticks),
        .values = words_of(values),
    };

    return measure_finish(thread, &entry, NULL, CALLER_PC());
}

void slowtrap_mark(struct slowtrap_probe *probe, const struct slowtrap_values *values)
{
    struct thread *thread = likely(slowtrap_impl_on(probe)) ? setup_thread_for(probe) : NULL;

    if (unlikely(!thread))
        return;
    measure_write(thread, &(struct ring_entry){
                              .meta = meta_make(RECORD_MARK, probe->index, shape_of(values)),
                              .ticks = host_ticks(),
                              .values = words_of(values),
                          });
    /* A mark is a call without a duration. */
    arch_local_increment(&thread->area->tallies[probe->index].unbinned);
}
