/*
 * Each call is one visit to the table: a read-side section, which also guards the thread's caches.
 * A signal handler that interrupts a visit is covered by the outer section, and uses empty caches
 * of its own, which it flushes before it returns.
 *
 * The clock is read just after the section's fence, so that the work which follows overlaps it.
 *
 * A visit that siglongjmp() cut short looks like one that is interrupted, and holds up reclamation.
 * `visit_frame` names the stack frame of the outer visit: a later visit from the very same address
 * proves that one gone, and takes its section over.
 */
#include "tracker/keyed/operations.h"

#include "tracker/record/measure.h"
#include "tracker/record/spans.h"

/* Neighbouring IDs get neighbouring buckets, in runs of this many, which the cache rewards. */
#define HASH_RUN_BITS 8U

/* ThreadSanitizer cannot see that liburcu publishes a node with a full barrier. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define annotate_published(node) __tsan_release(node)
#define annotate_found(node) __tsan_acquire(node)
#else
#define annotate_published(node) ((void)0)
#define annotate_found(node) ((void)0)
#endif

struct visit {
    struct thread *thread;
    struct table_caches *caches;
    const void *earlier_frame; /* of a visit that this one interrupted just outside its section */
};

HOT_INLINE struct visit visit_begin(struct thread *thread, struct table_caches *spare)
{
    const void *earlier_frame = load_relaxed(&thread->visit_frame);

    if (unlikely(epoch_is_entered(thread)) && earlier_frame != spare) {
        *spare = (struct table_caches){0};
        return (struct visit){thread, spare, NULL};
    }
    store_relaxed(&thread->visit_frame, spare);
    fence_signal();
    epoch_enter(&table.epochs, thread);
    return (struct visit){thread, &thread->caches, earlier_frame};
}

HOT_INLINE void visit_end(struct visit visit)
{
    if (unlikely(visit.caches != &visit.thread->caches)) {
        table_flush(visit.caches);
        return;
    }
    if (unlikely(visit.thread->index >= TABLE_CACHING_THREADS))
        pool_flush(&table.operation_pool, &visit.caches->operations);
    epoch_leave(visit.thread);
    fence_signal();
    store_relaxed(&visit.thread->visit_frame, visit.earlier_frame);
}

HOT_INLINE unsigned long hash_of(struct table_key key)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t run = ((key.id >> HASH_RUN_BITS) + key.probe_index * golden) * golden;

    run = (run ^ run >> 32) * golden;
    return (unsigned long)((run >> 32 | run << 32) + (key.id & ((1U << HASH_RUN_BITS) - 1)));
}

static int node_matches(struct cds_lfht_node *link, const void *wanted)
{
    const struct table_node *node = (const struct table_node *)link;
    const struct table_key *key = wanted;

    annotate_found(link);
    return node->id == key->id && node->probe_index == key->probe_index;
}

HOT_INLINE struct table_node *find_node(struct table_key key)
{
    struct cds_lfht_iter position;

    cds_lfht_lookup(table.map, hash_of(key), node_matches, &key, &position);
    return (struct table_node *)cds_lfht_iter_get_node(&position);
}

/* Returns the node, now the caller's, or NULL. A node replaced meanwhile is looked up again. */
HOT_INLINE struct table_node *unlink_node(struct table_key key)
{
    struct table_node *node;

    do
        node = find_node(key);
    while (node && unlikely(cds_lfht_del(table.map, &node->link) != 0));
    return node;
}

/* Frees the operation of an unlinked node, and retires the node. */
HOT_INLINE void release_node(struct visit visit, const struct table_node *node)
{
    store_relaxed(&table.operations[node->operation_index].opening.begin_ticks, 0);
    pool_give(&table.operation_pool, &visit.caches->operations, node->operation_index);
    if (unlikely(pool_chain_add(&table.node_pool, &visit.caches->retired,
                                (uint32_t)(node - table.nodes))))
        epoch_retire(&table.epochs, &visit.caches->retired);
}

/* The shape comes back from the segment, so its length is checked. */
HOT_INLINE struct ring_entry ending_entry(struct thread *thread, const struct table_node *node,
                                          uint32_t probe_index, enum record_kind kind,
                                          uint64_t now_ticks)
{
    const struct opening *opening = &table.operations[node->operation_index].opening;
    const uint32_t shape = meta_shape(load_relaxed(&opening->meta));

    return (struct ring_entry){
        .meta = meta_make(kind, probe_index,
                          meta_value_words(shape) <= RECORD_MAX_VALUE_WORDS ? shape : 0),
        .extra_words = 1,
        .ticks = now_ticks,
        .duration_ticks = measure_elapsed(thread, load_relaxed(&opening->begin_ticks), now_ticks),
        .extra = &node->id,
        .values = opening->values,
    };
}

/* An operation that will never end is counted, and is a breach if it is past its threshold. */
SLOW_PATH static void give_up(struct visit visit, const struct table_node *node,
                              enum breach_kind kind, uintptr_t caller_pc)
{
    const struct ring_entry entry =
        ending_entry(visit.thread, node, node->probe_index, RECORD_CANCEL, host_ticks());
    const uint64_t threshold_ticks =
        load_relaxed(&host.header->probes[node->probe_index].threshold_ticks);

    thread_count_loss(visit.thread, kind == BREACH_REPLACED ? LOSS_REPLACED : LOSS_ABANDONED);
    if (entry.duration_ticks > threshold_ticks)
        breach_keep(visit.thread, &(struct breach){
                                      .kind = kind,
                                      .meta = entry.meta,
                                      .end_ticks = entry.ticks,
                                      .duration_ticks = entry.duration_ticks,
                                      .values = entry.values,
                                      .operation = &table.operations[node->operation_index],
                                      .caller_pc = caller_pc,
                                  });
    release_node(visit, node);
}

/* The monitor looks only at operations below this mark. */
SLOW_PATH static void raise_used_mark(void)
{
    const uint32_t used = load_relaxed(&table.operation_pool.used) + 1;
    uint32_t mark = load_relaxed(&host.header->operations_used);

    while (mark < used && !compare_and_swap(&host.header->operations_used, &mark, used))
        ;
}

/* Returns a node with an operation, or NULL if either pool is spent. */
HOT_INLINE struct table_node *take_node(struct table_caches *caches)
{
    const uint32_t operation_index = pool_take(&table.operation_pool, &caches->operations);

    if (unlikely(operation_index == 0))
        return NULL;
    if (unlikely(operation_index >= load_relaxed(&host.header->operations_used)))
        raise_used_mark();

    const uint32_t node_index = pool_take(&table.node_pool, &caches->nodes);

    if (unlikely(node_index == 0)) {
        pool_give(&table.operation_pool, &caches->operations, operation_index);
        return NULL;
    }
    table.nodes[node_index].operation_index = operation_index;
    return &table.nodes[node_index];
}

/* An open operation of this key must go even if there is no room, or the end would time that. */
SLOW_PATH static struct table_node *make_room(struct visit visit, struct table_key key,
                                              uintptr_t caller_pc)
{
    const struct table_node *older = unlink_node(key);

    if (older)
        give_up(visit, older, BREACH_REPLACED, caller_pc);
    epoch_step(&table.epochs);
    return take_node(visit.caches);
}

HOT_INLINE void open_operation(const struct thread *thread, const struct table_node *node,
                               const struct ring_entry *entry, uintptr_t caller_pc)
{
    struct operation *operation = &table.operations[node->operation_index];

    opening_fill(&operation->opening, entry->meta, entry->values);
    store_relaxed(&operation->id, node->id);
    store_relaxed(&operation->begin_pc, caller_pc);
    store_relaxed(&operation->begin_tid, thread->tid);
    store_relaxed(&operation->opening.thread_index, thread->index);
    store_release(&operation->opening.begin_ticks, entry->ticks);
}

void operations_begin(struct thread *thread, struct table_key key, uint32_t shape,
                      const uint64_t *values, uintptr_t caller_pc)
{
    struct table_caches spare;
    const struct visit visit = visit_begin(thread, &spare);
    const uint64_t now_ticks = host_ticks();
    struct table_node *node = take_node(visit.caches);

    if (unlikely(!node))
        node = make_room(visit, key, caller_pc);

    const struct ring_entry entry = {
        .meta = meta_make(RECORD_BEGIN, key.probe_index, shape),
        .extra_words = 1,
        .ticks = now_ticks,
        .extra = &key.id,
        .values = values,
    };

    measure_write(thread, &entry);
    if (likely(node)) {
        node->id = key.id;
        node->probe_index = key.probe_index;
        open_operation(thread, node, &entry, caller_pc);
        annotate_published(&node->link);

        const struct table_node *older = (const struct table_node *)cds_lfht_add_replace(
            table.map, hash_of(key), node_matches, &key, &node->link);

        if (unlikely(older))
            give_up(visit, older, BREACH_REPLACED, caller_pc);
    } else {
        arch_local_increment(&thread->area->tallies[key.probe_index].dropped);
        thread_count_loss(thread, LOSS_POOL_FULL);
    }
    visit_end(visit);
}

bool operations_end(struct thread *thread, struct table_key key, uint64_t ended_ticks,
                    uintptr_t caller_pc)
{
    struct table_caches spare;
    const struct visit visit = visit_begin(thread, &spare);
    const uint64_t now_ticks = likely(ended_ticks == 0) ? host_ticks() : ended_ticks;
    const struct table_node *node = unlink_node(key);
    bool breached = false;

    if (likely(node)) {
        const struct ring_entry entry =
            ending_entry(thread, node, key.probe_index, RECORD_END, now_ticks);

        breached = measure_finish(thread, key.probe_index, &entry,
                                  &table.operations[node->operation_index], caller_pc);
        release_node(visit, node);
    } else {
        thread_count_loss(thread, LOSS_UNMATCHED_END);
    }
    visit_end(visit);
    return breached;
}

bool operations_cancel(struct thread *thread, struct table_key key)
{
    struct table_caches spare;
    const struct visit visit = visit_begin(thread, &spare);
    const struct table_node *node = unlink_node(key);

    if (node) {
        const struct ring_entry entry =
            ending_entry(thread, node, key.probe_index, RECORD_CANCEL, host_ticks());

        measure_write(thread, &entry);
        release_node(visit, node);
    }
    visit_end(visit);
    return node != NULL;
}

void operations_abandon(struct thread *thread, uint32_t index, uint64_t begin_ticks)
{
    const struct operation *operation = &table.operations[index];
    const struct table_key key = {load_relaxed(&operation->id),
                                  meta_probe(load_relaxed(&operation->opening.meta))};
    struct table_caches spare;
    const struct visit visit = visit_begin(thread, &spare);
    struct table_node *node = find_node(key);

    /* The key may be torn or stale; the node, if it is still linked, settles that. */
    if (node && node->operation_index == index &&
        load_relaxed(&operation->opening.begin_ticks) == begin_ticks &&
        cds_lfht_del(table.map, &node->link) == 0)
        give_up(visit, node, BREACH_ABANDONED, 0);
    visit_end(visit);
}
