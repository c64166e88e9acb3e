#include "cli/views/stats_table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "triggers/actions/losses.h"
#include "triggers/base/memory.h"
#include "triggers/base/text.h"
#include "triggers/monitor/monitor.h"

/* A longer name gets a line of its own. */
#define MAX_NAME_WIDTH 40U
#define COLUMN_GAP 2U
#define COLUMN_COUNT 7U

/* Each follows a count. A kind that is not listed is shown by its name. */
static const struct {
    const char *kind;
    const char *words;
} loss_words[] = {
    {"pool_full", "operations found the table full; raise SLOWTRAP_MAX_OPERATIONS"},
    {"unmatched_end", "ends found no begin with their ID"},
    {"bad_key", "calls were ignored: a key must have 1 to 32 bytes"},
    {"replaced", "operations were replaced by a second begin of their ID"},
    {"abandoned", "operations never ended, and were collected"},
    {"breach_record", "breaches were counted but not kept: their queue was full"},
    {"capture", "breaches were kept without a stack: all captures were in use"},
    {"frozen_ring", "incidents have only their last events: the spare ring was in use"},
    {"span_depth", "spans were nested too deep to be watched for timeouts"},
    {"histogram", "calls are counted, but missing from the percentiles"},
    {"clock_backwards", "durations were negative, and were taken as 0"},
    {"no_thread", "calls were on threads that could not be set up"},
    {"probe_refused", "probes stayed off: too many, or a name was too long"},
    {"child_unwatched", "forked children could not make a segment"},
    {"reclaim_stall", "times a thread stayed inside a keyed probe, and held up reclamation"},
    {LOSS_ACTION, "actions failed or were left out; the monitor said why"},
    {LOSS_INCIDENT_WRITE, "incidents could not be written; is the disk full?"},
    {LOSS_INCIDENT_EVICTED, "incidents made way for newer ones; raise --budget"},
    {LOSS_STREAM_EVENT, "streamed events were overwritten unread; raise SLOWTRAP_STREAM_KIB"},
    {LOSS_STREAM_WRITE, "streamed events could not be written; is the disk full?"},
    {LOSS_STREAM_EVICTED, "chunks of the streamed trace made way for newer ones; raise --budget"},
    {LOSS_SEGMENT, "times a segment could not be made or read"},
    {LOSS_CRASH_RATE, "crashes or kills got no incident: they came too fast"},
    {LOSS_SNAPSHOT_RATE, "calls of slowtrap_snapshot() got no incident: they came too fast"},
    {LOSS_LOG_RATE, "breaches were counted but not logged: they came too fast"},
    {LOSS_LOG_WRITE, "lines could not be written to breaches.log; is the disk full?"},
    {LOSS_LOG_ROTATED, "old lines of breaches.log made way for newer ones"},
    {LOSS_STATS_NAMES, "calls are missing from these totals: too many probe names"},
    {LOSS_STATS_DAMAGED, "damaged stats.json was set aside; these totals start from then"},
};

struct row {
    struct text cells[COLUMN_COUNT];
};

struct widths {
    size_t name;
    size_t cells[COLUMN_COUNT];
};

static const struct row heading = {
    {{"count"}, {"p50"}, {"p99"}, {"p99.9"}, {"max"}, {"limit"}, {"breaches"}}};
static const struct text no_value = {"-"};

const char *known_loss_kind(size_t index)
{
    return index < COUNT_OF(loss_words) ? loss_words[index].kind : NULL;
}

static bool is_used(const struct probe_stats *probe)
{
    return probe->count || probe->breaches || probe->dropped || probe->incidents;
}

static struct text percentile_cell(const struct probe_stats *probe, double fraction)
{
    if (probe->histogram.bin_count == 0)
        return no_value;
    return text_duration(histogram_percentile(&probe->histogram, fraction, probe->max_ns));
}

static struct row probe_row(const struct probe_stats *probe)
{
    return (struct row){{
        text_count(probe->count),
        percentile_cell(probe, 0.5),
        percentile_cell(probe, 0.99),
        percentile_cell(probe, 0.999),
        probe->max_ns ? text_duration(probe->max_ns) : no_value,
        probe->threshold_ns ? text_duration(probe->threshold_ns) : no_value,
        text_count(probe->breaches),
    }};
}

static void widen(struct widths *widths, const char *name, const struct row *row)
{
    char *printable = text_printable(name);
    const size_t name_width = text_width(printable);

    free(printable);
    if (name_width > widths->name && name_width <= MAX_NAME_WIDTH)
        widths->name = name_width;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (text_width(row->cells[i].chars) > widths->cells[i])
            widths->cells[i] = text_width(row->cells[i].chars);
    }
}

static void print_row(FILE *out, const struct widths *widths, const char *name,
                      const struct row *row)
{
    char *printable = text_printable(name);
    const size_t name_width = text_width(printable);

    if (name_width > widths->name)
        fprintf(out, "%s\n%*s", printable, (int)widths->name, "");
    else
        fprintf(out, "%s%*s", printable, (int)(widths->name - name_width), "");
    free(printable);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const char *cell = row->cells[i].chars;

        fprintf(out, "%*s%s", (int)(COLUMN_GAP + widths->cells[i] - text_width(cell)), "", cell);
    }
    fputc('\n', out);
}

static void print_probes(FILE *out, const struct stats *stats)
{
    struct widths widths = {0};
    size_t printed = 0;

    widen(&widths, "probe", &heading);
    for (size_t i = 0; i < stats->probe_count; i++) {
        const struct row row = probe_row(stats->probes[i]);

        if (is_used(stats->probes[i]))
            widen(&widths, stats->probes[i]->name, &row);
    }
    for (size_t i = 0; i < stats->probe_count; i++) {
        const struct row row = probe_row(stats->probes[i]);

        if (!is_used(stats->probes[i]))
            continue;
        if (printed++ == 0)
            print_row(out, &widths, "probe", &heading);
        print_row(out, &widths, stats->probes[i]->name, &row);
    }
    if (printed == 0)
        fputs("No probe was called.\n", out);
}

static void print_note(FILE *out, uint64_t count, const char *words, const char *name)
{
    char *printable = text_printable(name);

    fprintf(out, "  %s %s%s\n", text_count(count).chars, words, printable);
    free(printable);
}

char *loss_phrase(const struct loss_count *loss)
{
    for (size_t i = 0; i < COUNT_OF(loss_words); i++) {
        if (strcmp(loss->kind, loss_words[i].kind) == 0)
            return must_format("%s %s", text_count(loss->count).chars, loss_words[i].words);
    }

    char *kind = text_printable(loss->kind);
    char *phrase = must_format("%s counted as %s", text_count(loss->count).chars, kind);

    free(kind);
    return phrase;
}

static void print_loss(FILE *out, const struct loss_count *loss)
{
    char *phrase = loss_phrase(loss);

    fprintf(out, "  %s\n", phrase);
    free(phrase);
}

void stats_table_print(FILE *out, const struct stats *stats)
{
    print_probes(out, stats);
    for (size_t i = 0; i < stats->probe_count; i++) {
        if (stats->probes[i]->dropped)
            print_note(out, stats->probes[i]->dropped,
                       "dropped for lack of room: ", stats->probes[i]->name);
    }
    for (size_t i = 0; i < stats->loss_count; i++)
        print_loss(out, &stats->losses[i]);
}
