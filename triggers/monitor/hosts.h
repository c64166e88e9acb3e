/* One look at every watched host. */
#ifndef TRIGGERS_MONITOR_HOSTS_H
#define TRIGGERS_MONITOR_HOSTS_H

#include "triggers/monitor/state.h"

/* Returns when a host next needs a look before the next poll, or NEVER. */
uint64_t hosts_poll(struct monitor *monitor, uint64_t now_ns);

/* Saves every pending incident now. */
void hosts_save_pending(struct monitor *monitor);

/* Stops watching, and leaves the segments of living hosts for the next monitor. */
void hosts_let_go(struct monitor *monitor);

#endif
