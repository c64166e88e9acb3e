/* A count of events on standard error, if that is a terminal and the work outlasts a second. */
#ifndef TRIGGERS_BASE_PROGRESS_H
#define TRIGGERS_BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#define PROGRESS_STRIDE 4096U

struct progress {
    uint64_t done;
    uint64_t total;  /* 0 if it is not known */
    uint64_t due_ns; /* of the next report; 0: never */
    bool is_shown;
};

struct progress progress_start(bool is_wanted);
void progress_report(struct progress *progress);

static inline void progress_step(struct progress *progress)
{
    if (++progress->done % PROGRESS_STRIDE == 0 && progress->due_ns != 0)
        progress_report(progress);
}

/* Wipes the line. */
void progress_end(struct progress *progress);

#endif
