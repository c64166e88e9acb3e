/* The clock's arithmetic against 128-bit products, and the counter against CLOCK_MONOTONIC. */
#include "tests/unit/tracker_fixture.h"

static uint64_t any_magnitude(uint64_t *seed)
{
    const uint64_t shift = next_random(seed) % 64;

    return next_random(seed) >> shift;
}

/* The sign of a * b - c * d, by columns of 16 bits. */
static int compare_products(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    int64_t columns[7] = {0};
    int64_t carry = 0;
    bool has_rest = false;

    for (int i = 0; i < 64; i += 16) {
        for (int j = 0; j < 64; j += 16)
            columns[(i + j) / 16] += (int64_t)(uint16_t)(a >> i) * (uint16_t)(b >> j) -
                                     (int64_t)(uint16_t)(c >> i) * (uint16_t)(d >> j);
    }
    for (int i = 0; i < 7; i++, carry >>= 16) {
        carry += columns[i];
        has_rest |= (uint16_t)carry != 0;
    }
    return carry < 0 ? -1 : carry > 0 || has_rest;
}

static void scaling_is_exact_or_saturates(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 200000; round++) {
        const uint64_t value = any_magnitude(&seed);
        const uint64_t numerator = any_magnitude(&seed);
        const uint64_t denominator = any_magnitude(&seed);
        const uint64_t result = clock_scale(value, numerator, denominator);

        assert_true(compare_products(result, denominator, value, numerator) <= 0);
        assert_true(result == UINT64_MAX ||
                    compare_products(result + 1, denominator, value, numerator) > 0);
    }
    assert_int_equal(clock_scale(UINT64_MAX - 1, UINT64_MAX, UINT64_MAX), UINT64_MAX - 1);
}

static void the_rate_holds_over_a_year_and_is_zero_without_progress(void **state)
{
    const uint64_t year_s = 365 * 86400;
    const struct clock_anchor start = {7, 11};
    const struct clock_anchor end = {7 + year_s * 2999999999U, 11 + year_s * NS_PER_S};

    (void)state;
    assert_int_equal(clock_rate_hz(start, end), 2999999999U);
    assert_int_equal(clock_rate_hz(end, start), 0);
    assert_int_equal(clock_rate_hz(start, (struct clock_anchor){8, 11}), 0);
}

static struct clock_anchor anchor_after(struct clock_anchor earlier, uint64_t wait_ns)
{
    while (clock_monotonic_ns() < earlier.monotonic_ns + wait_ns)
        pause_before(UINT64_MAX);
    return clock_anchor_now(CLOCK_SOURCE_COUNTER);
}

static void anchors_predict_the_monotonic_clock_within_a_thousandth(void **state)
{
    (void)state;
    if (!clock_counter_is_trusted()) {
        print_message("skipped: the kernel does not trust the cycle counter\n");
        skip();
    }

    const struct clock_anchor first = clock_anchor_now(CLOCK_SOURCE_COUNTER);
    const struct clock_anchor second = anchor_after(first, 50 * NS_PER_MS);
    const struct clock_anchor third = anchor_after(second, 50 * NS_PER_MS);
    const uint64_t real_ns = third.monotonic_ns - second.monotonic_ns;

    assert_in_range(clock_scale(third.ticks - second.ticks, NS_PER_S, clock_rate_hz(first, second)),
                    real_ns - real_ns / 1000, real_ns + real_ns / 1000);
}

static void a_monotonic_tick_is_a_nanosecond(void **state)
{
    const uint64_t before_ns = clock_monotonic_ns();
    const struct clock_anchor anchor = clock_anchor_now(CLOCK_SOURCE_MONOTONIC);

    (void)state;
    assert_int_equal(anchor.ticks, anchor.monotonic_ns);
    assert_in_range(anchor.ticks, before_ns, clock_ticks(CLOCK_SOURCE_MONOTONIC));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_is_exact_or_saturates),
        cmocka_unit_test(the_rate_holds_over_a_year_and_is_zero_without_progress),
        cmocka_unit_test(anchors_predict_the_monotonic_clock_within_a_thousandth),
        cmocka_unit_test(a_monotonic_tick_is_a_nanosecond),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
