/* Threads fight over a small pool: no item has two owners, and none is lost. */
#include <pthread.h>

#include "tests/unit/tracker_fixture.h"

#define THREADS 4
#define CAPACITY 200U
#define ROUNDS 500000

static struct pool_link links[CAPACITY + 1];
static struct pool pool = {.links = links, .capacity = CAPACITY};
static void *volatile owners[CAPACITY + 1]; /* not atomic: only the pool orders its users */
static uint64_t clashes;

static void pass(uint32_t item, const void *from, void *to)
{
    if (owners[item] != from)
        add_relaxed(&clashes, 1);
    owners[item] = to;
}

static void *take_and_give(void *seed)
{
    struct pool_cache cache = {0};

    for (int round = 0; round < ROUNDS; round++) {
        const uint32_t wanted = next_random(seed) % (round % 16 ? 4 : 2 * POOL_BATCH);
        uint32_t held[2 * POOL_BATCH];
        uint32_t count = 0;

        while (count < wanted && (held[count] = pool_take(&pool, &cache)) != 0)
            pass(held[count++], NULL, seed);
        while (count-- > 0) {
            pass(held[count], seed, NULL);
            pool_give(&pool, &cache, held[count]);
        }
        pool_flush(&pool, &cache);
    }
    return NULL;
}

static void every_item_has_one_owner(void **state)
{
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    struct pool_cache cache = {0};
    uint32_t count = 0;

    (void)state;
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, take_and_give, &seeds[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (uint32_t item; count <= CAPACITY && (item = pool_take(&pool, &cache)) != 0; count++)
        pass(item, NULL, &cache);
    assert_int_equal(clashes, 0);
    assert_int_equal(count, CAPACITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_item_has_one_owner)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
