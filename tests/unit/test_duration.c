/* Durations: spellings, limits, messages, and seeded properties. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/rounds.h"
#include "triggers/base/memory.h"
#include "triggers/rules/duration.h"

#define ROUNDS rounds(50000)

static uint64_t parse(const char *text)
{
    uint64_t duration_ns = 0;
    struct error error;

    if (duration_parse(text, &duration_ns, &error) < 0)
        fail_msg("%s", error.message);
    return duration_ns;
}

/* Spread over all magnitudes. */
static uint64_t random_duration_ns(unsigned short seed[3])
{
    const uint64_t high = (uint32_t)jrand48(seed);
    const uint64_t bits = high << 32 | (uint32_t)jrand48(seed);
    return (bits >> nrand48(seed) % 64) % (DURATION_MAX_NS + 1);
}

static void spellings_read_alike(void **state)
{
    static const char *const spellings[] = {
        "1.5ms",       "1.5 ms",      " 1.5\tMS ",        "1500us",
        "1500\u00b5s", "1500\u03bcs", "1500\u039cS",      "1.5\u00a0ms",
        "1.5\u202fms", "+1.5ms",      "001.500ms",        ".0015s",
        "1500.us",     "1500000ns",   "1.5 Milliseconds", "0.000025min",
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(parse(spellings[i]), 1500000);
}

static void edges_are_exact(void **state)
{
    (void)state;
    assert_int_equal(parse("0s"), 0);
    assert_int_equal(parse("0.000ms"), 0);
    assert_int_equal(parse("0.000000001s"), 1);
    assert_int_equal(parse("1.5h"), UINT64_C(5400000000000));
    assert_int_equal(parse("9007199.254740993s"), (UINT64_C(1) << 53) + 1);
    assert_int_equal(parse("100000h"), DURATION_MAX_NS);
    assert_int_equal(parse("16.6666666666666666666666666ms"), 16666667);
    assert_int_equal(parse("0.30000000000000004ms"), 300000);
}

static void mistakes_get_their_cure(void **state)
{
    static const char *const cases[][2] = {
        {"5", "\"5\" has no unit; write \"5us\" or \"5ms\""},
        {"1,5ms", "decimal comma; write \"1.5ms\""},
        {"1,500us", "write \"1500us\" or \"1.500us\""},
        {"-1ms", "negative"},
        {"\u22121ms", "negative"},
        {"5m", "write \"5ms\" or \"5min\""},
        {"5 days", "unknown unit; use ns, us"},
        {"", "not a duration"},
        {".ms", "not a duration"},
        {"1e3us", "not a duration"},
        {"1min30s", "not a duration"},
        {"1 500us", "not a duration"},
        {"0.9ns", "too short"},
        {"360000000000000001ns", "too long; the most is \"100000h\""},
        {"18446744073709551617ns", "too long"},
        {"99999999999999999999999999999999h", "too long"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t duration_ns = 7;
        struct error error;
        assert_true(duration_parse(cases[i][0], &duration_ns, &error) < 0);
        assert_int_equal(duration_ns, 7);
        if (!strstr(error.message, cases[i][1]))
            fail_msg("%s: got %s", cases[i][0], error.message);
    }
}

static void exact_text_is_short(void **state)
{
    static const char *const texts[] = {"0s",  "999ns", "1us",           "1.001us", "1.5ms",
                                        "90s", "2min",  "60.000000001s", "90min",   "3h"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct text text = duration_exact(parse(texts[i]));
        assert_string_equal(text.chars, texts[i]);
    }
}

static void any_duration_reads_back(void **state)
{
    unsigned short seed[3] = {1, 2, 3};
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t duration_ns = random_duration_ns(seed);
        assert_int_equal(parse(duration_exact(duration_ns).chars), duration_ns);
    }
}

static void moving_the_point_with_the_unit_changes_nothing(void **state)
{
    static const char *const units[] = {"us", "ms", "s"};
    unsigned short seed[3] = {4, 5, 6};
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t duration_ns = random_duration_ns(seed);
        uint64_t unit_ns = 1000;
        for (size_t i = 0; i < COUNT_OF(units); i++, unit_ns *= 1000) {
            char text[64];
            snprintf(text, sizeof(text), "%" PRIu64 ".%0*" PRIu64 "%s", duration_ns / unit_ns,
                     (int)(3 * i + 3), duration_ns % unit_ns, units[i]);
            assert_int_equal(parse(text), duration_ns);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_read_alike),
        cmocka_unit_test(edges_are_exact),
        cmocka_unit_test(mistakes_get_their_cure),
        cmocka_unit_test(exact_text_is_short),
        cmocka_unit_test(any_duration_reads_back),
        cmocka_unit_test(moving_the_point_with_the_unit_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
