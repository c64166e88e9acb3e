/* What `run` says in the end, on standard error. */
#ifndef CLI_VIEWS_RUN_SUMMARY_H
#define CLI_VIEWS_RUN_SUMMARY_H

#include "triggers/monitor/monitor.h"

void run_summary_unmatched(const struct rule *rule);

/* The table, and the command to type next. */
void run_summary_print(const struct monitor_outcome *outcome,
                       const struct monitor_options *options);

#endif
