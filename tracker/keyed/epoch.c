#include "tracker/keyed/epoch.h"

#include "tracker/setup/threads.h"

/* Under load, nodes come back while they are still in the cache. The reclaimer does the rest. */
#define CHAINS_PER_STEP 16U

void epoch_retire(struct epochs *epochs, struct pool_chain *chain)
{
    if (chain->first == 0)
        return;
    pool_push_chain(epochs->pool, &epochs->retired, chain);
    if ((add_relaxed(&epochs->backlog, 1) + 1) % CHAINS_PER_STEP == 0)
        epoch_step(epochs);
}

static bool grace_has_passed(const struct epochs *epochs)
{
    const uint64_t current = load_relaxed(&epochs->current);
    const uint32_t count = threads_count();

    for (uint32_t i = 0; i < count; i++) {
        const uint64_t announced = load_acquire(&threads_get(i)->reading_epoch);

        if (announced != 0 && announced != current)
            return false;
    }
    return true;
}

static enum epoch_progress step_alone(struct epochs *epochs)
{
    const bool was_waiting = epochs->waiting != 0;

    if (was_waiting) {
        if (!grace_has_passed(epochs))
            return EPOCH_BLOCKED;
        pool_free_list(epochs->pool, epochs->waiting);
    }
    store_relaxed(&epochs->backlog, 0);
    epochs->waiting = pool_pop_all(&epochs->retired);
    if (epochs->waiting == 0)
        return was_waiting ? EPOCH_MOVED : EPOCH_IDLE;
    store_release(&epochs->current, load_relaxed(&epochs->current) + 1);
    return EPOCH_MOVED;
}

enum epoch_progress epoch_step(struct epochs *epochs)
{
    uint32_t idle = 0;

    if (load_relaxed(&epochs->stepping) != 0 || !compare_and_swap(&epochs->stepping, &idle, 1))
        return EPOCH_BLOCKED;
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the fence in epoch_enter() */

    const enum epoch_progress progress = step_alone(epochs);

    store_release(&epochs->stepping, 0);
    return progress;
}
