/* What the round's replay means for a breach's verdict, and for its incident. */
#ifndef TRIGGERS_MONITOR_INCIDENT_REPLAY_H
#define TRIGGERS_MONITOR_INCIDENT_REPLAY_H

#include "triggers/monitor/incident/incident.h"

enum replay_finding replay_weigh(const struct round *round, const struct seen_breach *breach,
                                 uint64_t limit_ns);

/* Adds `replay` to the incident's cause, or says why it is missing. */
void incident_replay_gather(const struct round *round, struct pending_incident *incident);

/* Writes reproduce.c, if the incident has one. Returns 0 or a negative errno. */
int incident_replay_write(const struct pending_incident *incident, struct draft *draft);

#endif
