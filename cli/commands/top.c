#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/command.h"
#include "cli/recorders.h"
#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "triggers/base/json_write.h"
#include "triggers/base/wrap.h"
#include "triggers/rules/duration.h"

#define MIN_INTERVAL_NS (NS_PER_S / 100)
#define PLAIN_INTERVAL_NS (NS_PER_S / 4)

extern const struct command top_command;

static void print_table(const struct board *board)
{
    struct page page = {0};

    board_add_probes(board, &page, SCREEN_COLUMNS);
    if (board->live.count > 0)
        board_add_in_flight(board, &page, LIVE_OLDEST);
    for (size_t i = 0; i < page.count; i++) {
        const char *text = page.lines[i].text;
        size_t size = text_fit(text, SCREEN_COLUMNS);

        while (size > 0 && text[size - 1] == ' ')
            size--;
        printf("%.*s\n", (int)size, text);
    }
    page_free(&page);
}

/* A rate takes two looks. */
static void print_once(struct board *board, bool as_json)
{
    const uint64_t wait_ns = board->interval_ns ? board->interval_ns : PLAIN_INTERVAL_NS;

    live_update(&board->live, board->pid);
    if (board->live.count > 0) {
        nanosleep(&(struct timespec){(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)},
                  NULL);
        live_update(&board->live, board->pid);
    }
    if (as_json) {
        json_t *json = board_json(board);

        json_write_indented(stdout, json);
        json_decref(json);
    } else {
        print_table(board);
    }
}

static int take_option(struct board *board, int option, char **argv)
{
    struct error error;
    int index;

    switch (option) {
    case 'p':
        if (!recorders_parse_pid(optarg, &board->pid))
            return command_misuse(&top_command, "--pid: \"%s\" is no process ID", optarg);
        return OPTION_TAKEN;
    case 'f':
        if (snprintf(board->filter, FILTER_BYTES, "%s", optarg) >= (int)FILTER_BYTES)
            return command_misuse(&top_command, "--filter takes %u bytes at most",
                                  FILTER_BYTES - 1);
        return OPTION_TAKEN;
    case 's':
        index = words_find(&board_sorts, optarg, &error);
        board->sort = (size_t)index;
        return index < 0 ? command_misuse(&top_command, "--sort: %s", error.message) : OPTION_TAKEN;
    case 'i':
        if (duration_parse(optarg, &board->interval_ns, &error) < 0)
            return command_misuse(&top_command, "--interval: %s", error.message);
        if (board->interval_ns < MIN_INTERVAL_NS)
            return command_misuse(&top_command, "--interval must be at least 10ms");
        return OPTION_TAKEN;
    default:
        return command_other_option(&top_command, option, argv);
    }
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"pid", required_argument, NULL, 'p'},
        {"filter", required_argument, NULL, 'f'},
        {"sort", required_argument, NULL, 's'},
        {"interval", required_argument, NULL, 'i'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct board board = {.is_ascii = !terminal_is_utf8()};
    bool as_json = false;

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        const int status = option == 'j' ? OPTION_TAKEN : take_option(&board, option, argv);

        if (status != OPTION_TAKEN)
            return status;
        as_json |= option == 'j';
    }
    if (argc - optind > 1)
        return command_misuse(&top_command, "takes one folder, but \"%s\" is a second",
                              argv[optind + 1]);
    board.folder = optind < argc ? argv[optind] : DEFAULT_OUTPUT_FOLDER;
    if (!as_json && terminal_open()) {
        board.interval_ns = board.interval_ns ? board.interval_ns : NS_PER_S;
        screen_run(&board);
        terminal_close();
    } else {
        print_once(&board, as_json);
    }
    live_free(&board.live);
    return EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .summary = "watch the recording processes live",
    .help = "Usage: slowtrap top [OPTION]... [DIR]\n\n"
            "Shows each recording process's probes, the oldest operations in flight, and the\n"
            "newest incidents in DIR (by default " DEFAULT_OUTPUT_FOLDER
            "). It only reads, so it runs\n"
            "beside a monitor. Without a terminal it prints one table.\n\n"
            "Options:\n"
            "  --pid PID        only this process\n"
            "  --filter TEXT    only probes or processes with this in their name\n"
            "  --sort COLUMN    name, rate, p50, p99, p99.9, max, limit, breaches or lost\n"
            "  --interval TIME  between looks (default 1s; 250ms for one table)\n"
            "  --json           print {\"processes\": [...]} once\n"
            "  -h, --help       print this help\n\n"
            "Keys:\n"
            "  s, r             sort by the next column; reverse\n"
            "  /, Esc           filter; clear the filter\n"
            "  w                figures since the start, or of the last interval\n"
            "  Up, Down, Enter  choose an incident, and open it\n"
            "  PgUp, PgDn       scroll\n"
            "  p, q             pause; quit\n\n"
            "Example:\n"
            "  slowtrap top --sort p99\n",
    .run = run,
};
