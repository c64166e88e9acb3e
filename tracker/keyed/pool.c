#include "tracker/keyed/pool.h"

static uint64_t next_top(uint64_t top, uint32_t first)
{
    return ((top >> 32) + 1) << 32 | first;
}

/* Each compare-and-swap on a stack releases the chains pushed, and acquires those popped. */
void pool_push(struct pool *pool, uint64_t *stack, uint32_t first, uint32_t last)
{
    uint64_t top = load_relaxed(stack);

    do
        store_relaxed(&pool->links[last].next_chain, (uint32_t)top);
    while (!compare_and_swap(stack, &top, next_top(top, first)));
}

void pool_push_chain(struct pool *pool, uint64_t *stack, struct pool_chain *chain)
{
    const uint32_t first = chain->first;

    *chain = (struct pool_chain){0, 0};
    if (first != 0)
        pool_push(pool, stack, first, first);
}

uint32_t pool_pop_all(uint64_t *stack)
{
    uint64_t top = load_relaxed(stack);

    while ((uint32_t)top != 0 && !compare_and_swap(stack, &top, next_top(top, 0)))
        ;
    return (uint32_t)top;
}

void pool_free_list(struct pool *pool, uint32_t first)
{
    uint64_t top = load_relaxed(&pool->free);
    uint32_t last = first;

    /* An empty stack takes the list as it is, however long. */
    if ((uint32_t)top == 0 && compare_and_swap(&pool->free, &top, next_top(top, first)))
        return;
    while (load_relaxed(&pool->links[last].next_chain) != 0)
        last = load_relaxed(&pool->links[last].next_chain);
    pool_push(pool, &pool->free, first, last);
}

static uint32_t take_unused(struct pool *pool)
{
    uint32_t used = load_relaxed(&pool->used);
    uint32_t last;

    do {
        if (used == pool->capacity)
            return 0;
        last = pool->capacity - used < POOL_BATCH ? pool->capacity : used + POOL_BATCH;
    } while (!compare_and_swap(&pool->used, &used, last));
    for (uint32_t item = used + 1; item < last; item++)
        pool->links[item].next = item + 1;
    return used + 1;
}

uint32_t pool_pop_chain(struct pool *pool)
{
    uint64_t top = load_acquire(&pool->free);

    while ((uint32_t)top != 0) {
        const uint32_t below = load_relaxed(&pool->links[(uint32_t)top].next_chain);

        if (compare_and_swap(&pool->free, &top, next_top(top, below)))
            return (uint32_t)top;
    }
    return take_unused(pool);
}

void pool_flush(struct pool *pool, struct pool_cache *cache)
{
    struct pool_chain taken = {cache->taken, 0};

    cache->taken = 0;
    pool_push_chain(pool, &pool->free, &taken);
    pool_push_chain(pool, &pool->free, &cache->returned);
}
