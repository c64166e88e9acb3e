/* The peer: two LTTng-UST tracepoints, without fields for a span and with the ID if keyed. */
#ifndef __clang_analyzer__ /* which objects to the inlined code */
#define _LGPL_SOURCE       /* inlines its RCU read side, which is its fastest form */
#endif
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "kernels.h"
#include "lttng_events.h"

static void span(uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++) {
        lttng_ust_tracepoint(bench, enter);
        lttng_ust_tracepoint(bench, leave);
    }
}

static void keyed(uint64_t first, uint64_t end)
{
    for (uint64_t id = first; id < end; id++) {
        lttng_ust_tracepoint(bench, begin, id);
        lttng_ust_tracepoint(bench, end, id);
    }
}

int main(void)
{
    static struct kernel kernels[] = {{"span", span, 0}, {"keyed", keyed, 0}, {0}};

    if (!lttng_ust_tracepoint_enabled(bench, enter))
        errx(1, "no LTTng session has enabled the tracepoints");
    return serve(kernels, NULL);
}
