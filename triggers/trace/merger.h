/* Reads one CTF trace, with the contract of reader.h. Private to triggers/trace. */
#ifndef TRIGGERS_TRACE_MERGER_H
#define TRIGGERS_TRACE_MERGER_H

#include "triggers/base/error.h"
#include "triggers/trace/event.h"

struct merger;

int merger_open(const char *path, bool with_kernel, struct merger **merger, struct error *error);
const struct trace_info *merger_info(const struct merger *merger);
int merger_next(struct merger *merger, struct event *event, const struct trace_thread **thread,
                struct error *error);
void merger_close(struct merger *merger);

#endif
