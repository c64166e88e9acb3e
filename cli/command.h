/* A subcommand: one file cli/commands/NAME.c that defines one of these, and a row in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#define EXIT_USAGE 2
#define OPTION_TAKEN (-1) /* in place of an exit status: go on */
#define DEFAULT_OUTPUT_FOLDER "slowtrap-out"

struct command {
    const char *name;
    const char *summary; /* one line for `slowtrap --help` */
    const char *help;    /* usage, options and an example */
    /* argv[0] is the subcommand's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

/* Prints the command's help to standard output, and returns 0. */
int command_help(const struct command *command);

/* Says what is wrong and where help is, and returns EXIT_USAGE. */
int command_misuse(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * Answers a result of getopt_long() that the command does not handle itself: 'h', or the ':' and
 * '?' of an option string that starts with ':'. Returns the exit status.
 */
int command_other_option(const struct command *command, int option, char **argv);

#endif
