/* What a program asks of a probe from code: a threshold and a callback. */
#ifndef PROBES_WISHES_H
#define PROBES_WISHES_H

#include "probes/slowtrap.h"

/* Grants what was asked before the probe had its index. Needs the set-up lock. */
void wishes_grant(const struct slowtrap_probe *probe);

#endif
