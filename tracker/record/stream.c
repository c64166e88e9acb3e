#include "tracker/record/stream.h"

#include "tracker/host.h"

void stream_write(const struct thread *thread, const struct ring_entry *entry)
{
    struct ring *ring = layout_stream_ring(thread->stream);
    const bool ends_thread = meta_kind(entry->meta) == RECORD_THREAD_END;

    if (!ends_thread && !load_relaxed(&host.header->probes[meta_probe(entry->meta)].is_streamed))
        return;
    ring_write(ring, thread->stream_mask, entry);
    /* It is no event, so it gives its number back. No probe runs on a thread that is ending. */
    if (ends_thread)
        arch_local_add(&ring->head, UINT64_MAX);
}
