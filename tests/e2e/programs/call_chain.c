/* A slow span below an inlined and two real calls. Tests find the lines by their comments. */
#include <slowtrap.h>

#include "planted.h"

SLOWTRAP_PROBE(work, "chain.work");

static volatile int calls;

static inline __attribute__((always_inline)) void inlined_leaf(void)
{
    struct slowtrap_span span;

    SLOWTRAP_SPAN_BEGIN(&span, work);
    sleep_ms(2);
    SLOWTRAP_SPAN_END(&span); /* in inlined_leaf */
}

__attribute__((noinline)) static void middle(void)
{
    inlined_leaf(); /* in middle */
    calls++;
}

__attribute__((noinline)) static void top(void)
{
    middle(); /* in top */
    calls++;
}

int main(void)
{
    top(); /* in main */
    calls++;
    return 0;
}
