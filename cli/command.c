#include "cli/command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "triggers/base/error.h"

int command_help(const struct command *command)
{
    fputs(command->help, stdout);
    return 0;
}

int command_misuse(const struct command *command, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.message, sizeof(error.message), format, arguments);
    va_end(arguments);
    say("%s: %s", command->name, error.message);
    say("see `slowtrap %s --help`", command->name);
    return EXIT_USAGE;
}

int command_other_option(const struct command *command, int option, char **argv)
{
    if (option == 'h')
        return command_help(command);

    /* Inside a group of short options, optind has not yet passed the word. */
    const char *word = argv[optind - 1];
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *name = optopt == 0 || strncmp(word, "--", 2) == 0 ? word : letter;

    if (option == ':')
        return command_misuse(command, "option %s needs a value", name);
    return command_misuse(command, "unknown option %s", name);
}
