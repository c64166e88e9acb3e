/* Keeps what rules depend on in a running host up to date: learned thresholds and threads' names.
 */
#ifndef TRIGGERS_MONITOR_FOLLOW_H
#define TRIGGERS_MONITOR_FOLLOW_H

#include "triggers/monitor/state.h"

/* Does what is due. Costs nothing for rules that need neither. */
void follow_host(const struct monitor *monitor, struct watched *host, uint64_t now_ns);

/* Learns the thresholds of one probe, and stores them in the host. Returns whether all are known.
 */
bool follow_learn(const struct monitor *monitor, struct watched *host, uint32_t probe_index);

/* Opens and closes the threads' gates, as "record.threads" says. */
void follow_gate_threads(const struct watched *host);

#endif
