/*
 * What libslowtrap offers to its own preload libraries, beyond <slowtrap.h>. Not installed: these
 * symbols have the version SLOWTRAP_PRIVATE and may change with any release.
 */
#ifndef PROBES_FAMILY_H
#define PROBES_FAMILY_H

#include "probes/slowtrap.h"

/*
 * A flag of struct slowtrap_probe. Such a probe is off unless a rule names it, never starts the
 * reclaimer, and is fired from a wrapper whose frame is left out of stacks.
 */
#define PROBE_FLAG_FAMILY 0x100U

#define FAMILY_PROBE(probe_name, ...)                                                 \
    {                                                                                 \
        .gate = &slowtrap_impl_closed_gate, .version = SLOWTRAP_IMPL_PROBE_VERSION,   \
        .flags = PROBE_FLAG_FAMILY, .name = probe_name, .value_names = {__VA_ARGS__}, \
    }

/* Registers a family's probes at once, for the life of the process. Set-up context. */
SLOWTRAP_IMPL_API void slowtrap_private_register(struct slowtrap_probe *probes, size_t count);

#endif
