/* The entry point by which a program asks for an incident. */
#include "probes/setup.h"
#include "tracker/host.h"
#include "tracker/record/breach.h"

void slowtrap_snapshot(void)
{
    static const struct slowtrap_probe no_probe;
    if (host.recording)
        setup_thread_for(&no_probe);

    struct thread *thread = host.recording ? current_thread : NULL; /* recorded or not */

    if (thread)
        breach_keep(thread, &(struct breach){.kind = BREACH_MANUAL,
                                             .end_ticks = host_ticks(),
                                             .caller_pc = CALLER_PC()});
}
