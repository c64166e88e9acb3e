#include <stdlib.h>
#include <string.h>

#include "tracker/common/clock.h"
#include "triggers/base/memory.h"
#include "triggers/base/text.h"
#include "triggers/doctor/doctor.h"
#include "triggers/doctor/kernel_setting.h"

#define SOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define BATCHES 20U
#define READS_PER_BATCH 200U

/* The best batch, since an interrupt may fall into any one. */
static struct text cost_of_a_read(enum clock_source source)
{
    uint64_t best_ns = UINT64_MAX;

    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        const uint64_t started_ns = clock_monotonic_ns();

        for (uint32_t i = 0; i < READS_PER_BATCH; i++)
            clock_ticks(source);

        const uint64_t took_ns = clock_monotonic_ns() - started_ns;

        best_ns = took_ns < best_ns ? took_ns : best_ns;
    }
    return text_duration(best_ns / READS_PER_BATCH);
}

static struct finding with_counter(bool is_trusted, const char *kernel_source)
{
    const struct text cost = cost_of_a_read(CLOCK_SOURCE_COUNTER);

    if (is_trusted)
        return (struct finding){.found = must_format("probes read the CPU's counter (%s), in %s",
                                                     kernel_source, cost.chars)};
    return (struct finding){
        STATUS_WARNING,
        must_format("SLOWTRAP_CLOCK forces the CPU's counter (%s a read), but the kernel's clock "
                    "source is %s",
                    cost.chars, kernel_source),
        "durations are wrong if the counter differs between CPUs or changes its pace",
        "unset SLOWTRAP_CLOCK, unless you know that the counter is steady",
    };
}

static struct finding with_monotonic(bool is_trusted, const char *kernel_source)
{
    return (struct finding){
        STATUS_WARNING,
        must_format("probes read CLOCK_MONOTONIC (source %s), in %s; the CPU's counter takes %s",
                    kernel_source, cost_of_a_read(CLOCK_SOURCE_MONOTONIC).chars,
                    cost_of_a_read(CLOCK_SOURCE_COUNTER).chars),
        "each timed call pays for two reads; with a source such as hpet or acpi_pm they are "
        "system calls, which a realtime thread must avoid",
        is_trusted
            ? "unset SLOWTRAP_CLOCK"
            : "see `dmesg | grep -i clocksource` for why the kernel passed over the counter; "
              "if it is steady on all CPUs, set SLOWTRAP_CLOCK=counter",
    };
}

struct finding check_clock(void)
{
    const char *choice = getenv("SLOWTRAP_CLOCK");
    const bool is_trusted = clock_counter_is_trusted();
    const struct text kernel_source = kernel_setting(SOURCE_FILE);

    if (!choice || *choice == '\0')
        choice = is_trusted ? "counter" : "monotonic";
    if (strcmp(choice, "counter") == 0)
        return with_counter(is_trusted, kernel_source.chars);
    if (strcmp(choice, "monotonic") == 0)
        return with_monotonic(is_trusted, kernel_source.chars);
    return (struct finding){
        STATUS_FAILED,
        must_format("SLOWTRAP_CLOCK=%s names no clock", choice),
        "no program that has this variable records",
        "unset it, or set it to counter or monotonic",
    };
}
