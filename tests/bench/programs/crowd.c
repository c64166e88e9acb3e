/* A server's operation: 30 µs of work, with a begin, 63 marks and an end spread through it. */
#include <slowtrap.h>

#include "kernels.h"

#define WORK_NS 30000
#define SLICES 64U

SLOWTRAP_PROBE(operation, "bench.operation");
SLOWTRAP_PROBE(stage, "bench.stage", "stage");

static uint64_t slice_multiplications;

__attribute__((noinline)) static uint64_t work_slice(uint64_t state)
{
    return multiply(state, slice_multiplications);
}

static void operation(uint64_t first, uint64_t end)
{
    for (uint64_t id = first, state = first; id < end; id++) {
        SLOWTRAP_BEGIN(operation, id);
        state = work_slice(state);
        for (uint32_t slice = 1; slice < SLICES; slice++) {
            SLOWTRAP_MARK(stage, slice);
            state = work_slice(state);
        }
        SLOWTRAP_END(operation, id);
    }
}

static void plain_operation(uint64_t first, uint64_t end)
{
    for (uint64_t id = first, state = first; id < end; id++) {
        for (uint32_t slice = 0; slice < SLICES; slice++)
            state = work_slice(state);
    }
}

/* The quickest of many tries is one that nothing interrupted. */
static void calibrate(void)
{
    const uint64_t trial_multiplications = 1000;
    int64_t best_ns = INT64_MAX;

    slice_multiplications = trial_multiplications;
    for (int try = 0; try < 200; try++) {
        const int64_t begin_ns = now_ns();

        plain_operation(0, 1);

        const int64_t took_ns = now_ns() - begin_ns;

        best_ns = took_ns < best_ns ? took_ns : best_ns;
    }
    slice_multiplications = trial_multiplications * WORK_NS / (uint64_t)best_ns;
}

int main(void)
{
    static struct kernel kernels[] = {
        {"operation", operation, 0},
        {"plain_operation", plain_operation, 0},
        {0},
    };

    calibrate();
    return serve(kernels, slowtrap_thread_init);
}
