/* A breach's verdict, and its incident's `cause`. */
#ifndef TRIGGERS_MONITOR_INCIDENT_CAUSE_H
#define TRIGGERS_MONITOR_INCIDENT_CAUSE_H

#include "triggers/causes/verdict.h"
#include "triggers/monitor/incident.h"

/*
 * Cheap enough for every breach of a storm: it only reads memory. `replay` is what is known of the
 * call's arguments. An incident that is begun next for this breach gets this very verdict.
 */
enum verdict breach_verdict(struct round *round, const struct seen_breach *breach,
                            enum replay_finding replay);

/* Sets the incident's `cause`, to which others may add evidence until it is saved. */
void incident_cause_gather(struct round *round, struct pending_incident *incident);

#endif
