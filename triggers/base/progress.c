#include "triggers/base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "tracker/common/clock.h"
#include "triggers/base/text.h"

#define FIRST_REPORT_NS NS_PER_S
#define REPORT_EVERY_NS (NS_PER_S / 4)
#define LINE_COLUMNS 60

struct progress progress_start(bool is_wanted)
{
    const bool is_seen = is_wanted && isatty(STDERR_FILENO);

    return (struct progress){.due_ns = is_seen ? clock_monotonic_ns() + FIRST_REPORT_NS : 0};
}

void progress_report(struct progress *progress)
{
    const uint64_t now_ns = clock_monotonic_ns();

    if (now_ns < progress->due_ns)
        return;
    progress->due_ns = now_ns + REPORT_EVERY_NS;
    progress->is_shown = true;
    fprintf(stderr, "\rslowtrap: %s events so far", text_count(progress->done).chars);
    if (progress->done <= progress->total)
        fprintf(stderr, " (%.0f%%)", 100 * (double)progress->done / (double)progress->total);
}

void progress_end(struct progress *progress)
{
    if (progress->is_shown)
        fprintf(stderr, "\r%*s\r", LINE_COLUMNS, "");
    progress->is_shown = false;
}
