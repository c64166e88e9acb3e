/* Conditions at their exact boundaries, which no real clock can hit. */
#include <float.h>
#include <math.h>

#include "tests/unit/tracker_fixture.h"
#include "tracker/common/number.h"
#include "triggers/monitor/window.h"
#include "triggers/rules/limits.h"

struct sample {
    struct number number;
    long double real; /* holds every sample exactly */
};

static uint64_t next_bits(void)
{
    static uint64_t state = 1;

    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

/* The same bits, seen as or rounded to each type, so that samples lie close together. */
static struct sample sample_of(uint64_t bits, uint64_t type)
{
    union {
        uint64_t words[2];
        uint32_t half;
        float single;
        double real;
        long double wide;
    } as = {{bits, 0}};

    if (type <= 1 && LDBL_MANT_DIG < 64)
        bits &= UINT64_MAX >> (64 - DBL_MANT_DIG);
    if (type == 0)
        return (struct sample){number_from_integer(bits, false), (long double)bits};
    if (type == 1)
        return (struct sample){number_from_integer(bits, true), -(long double)bits};
    if (type == 2)
        as.single = (float)bits;
    if (type == 2 || type == 3)
        return (struct sample){number_from_float(as.half), as.single};
    if (type == 4)
        as.real = (double)bits;
    if (type == 4 || type == 5)
        return (struct sample){number_from_double(as.words[0]), as.real};
    as.wide = type == 6 ? (long double)bits : -(long double)as.real;
    return (struct sample){number_from_long_double(as.words, LDBL_MANT_DIG), as.wide};
}

static void numbers_compare_as_the_processor_does(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 200000; i++) {
        const uint64_t bits = next_bits() >> next_bits() % 64;
        const struct sample a = sample_of(bits, next_bits() % 8);
        const struct sample b = sample_of(bits + next_bits() % 3 - 1, next_bits() % 8);

        assert_int_equal(number_compare(&a.number, &b.number),
                         (a.real < b.real) * NUMBER_LESS + (a.real == b.real) * NUMBER_EQUAL +
                             (a.real > b.real) * NUMBER_GREATER +
                             isunordered(a.real, b.real) * NUMBER_UNORDERED);
    }
}

static void a_quad_keeps_its_last_digit(void **state)
{
    const struct number one = number_from_integer(1, false);
    const struct number same = number_from_long_double((uint64_t[]){0, 0x3fffULL << 48}, 113);
    const struct number next = number_from_long_double((uint64_t[]){1, 0x3fffULL << 48}, 113);

    (void)state;
    assert_int_equal(number_compare(&same, &one), NUMBER_EQUAL);
    assert_int_equal(number_compare(&next, &one), NUMBER_GREATER);
}

static void a_window_slides_and_takes_breaches_in_any_order(void **state)
{
    const struct rule rule = {.count = 3, .within_ns = 100};
    const uint64_t times[] = {0, 50, 101, 150, 151, 152, 900, 1000, 950, 153};
    struct window window = {0};

    (void)state;
    for (size_t i = 0; i < sizeof(times) / sizeof(times[0]); i++)
        assert_int_equal(window_completes(&window, &rule, times[i]), i == 3 || i >= 8);
    for (uint64_t i = 0; i < 10000; i++)
        assert_false(window_completes(&window, &rule, 2000 + 51 * i));
    assert_true(window.count < 3000);
    window_free(&window);
}

static void learning_needs_its_samples_and_keeps_its_floor(void **state)
{
    struct learning learning = {.percentile = 90, .multiple = 2.5, .min_samples = 10};
    struct probe_stats history = {.max_ns = 200};

    (void)state;
    histogram_add(&history.histogram, 100, 9);
    assert_int_equal(learning_threshold_ns(&learning, &history), 0);
    histogram_add(&history.histogram, 200, 1);
    assert_int_equal(learning_threshold_ns(&learning, &history), 250);
    learning.floor_ns = 251;
    assert_int_equal(learning_threshold_ns(&learning, &history), 251);
    learning.percentile = 91;
    assert_int_equal(learning_threshold_ns(&learning, &history), 500);
    histogram_free(&history.histogram);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_compare_as_the_processor_does),
        cmocka_unit_test(a_quad_keeps_its_last_digit),
        cmocka_unit_test(a_window_slides_and_takes_breaches_in_any_order),
        cmocka_unit_test(learning_needs_its_samples_and_keeps_its_floor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
