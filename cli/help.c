#include "command.h"

#include "terminal.h"

/* Prints a name and its help. On a terminal, help that is too long goes on under itself. */
static lks_status print_entry(const char *name, int name_width, const char *help, lks_error *error)
{
    enum { NARROWEST_HELP = 20 };
    size_t width = terminal_size(STANDARD_OUTPUT).width, indent = (size_t)name_width + 3;
    size_t room = width >= indent + NARROWEST_HELP ? width - indent : SIZE_MAX;
    for (; *help; name = "") {
        size_t size = strlen(help);
        if (size > room) {
            size = room;
            while (size > 0 && help[size] != ' ')
                size--;
            size = size ? size : strcspn(help, " ");
        }
        TRY(output_format_text(error, "  %-*s %.*s\n", name_width, name, (int)size, help));
        help += size + (help[size] == ' ');
    }
    return LKS_OK;
}

static lks_status print_options_list(const option *list, lks_error *error)
{
    enum { HELP_COLUMN = 27 };
    for (; list && list->name; list++) {
        char head[64];
        (void)snprintf(head, sizeof head, "--%s %s", list->name, list->value ? list->value : "");
        TRY(print_entry(head, HELP_COLUMN, list->help, error));
    }
    return LKS_OK;
}

lks_status print_command_help(const command *action, lks_error *error)
{
    TRY(output_format_text(error, "lakesift %s: %s\n\nUsage: lakesift %s %s%s [options]\n",
                           action->name, action->summary, action->name,
                           action->has_statement ? "STATEMENT" : "URI",
                           action->has_destination ? " DEST" : ""));
    if (action->options[0])
        TRY(output_text("\nOptions:\n", error));
    for (size_t index = 0; index < MAX_OPTION_LISTS; index++)
        TRY(print_options_list(action->options[index], error));
    TRY(output_text("\nOptions of every command:\n", error));
    TRY(print_options_list(common_options, error));
    TRY(output_text("\nExamples:\n", error));
    return output_text(action->examples, error);
}

lks_status print_program_help(const command *const *commands, lks_error *error)
{
    TRY(output_text(
        "lakesift: typed queries over Parquet files, Hive folders, Delta and Iceberg\n\n"
        "Usage: lakesift COMMAND URI [options]\n\n"
        "URI is a file, a folder, a glob, several files, an s3://, az:// or gs://\n"
        "address, or - for standard input.\n\nCommands:\n",
        error));
    for (; *commands; commands++)
        TRY(print_entry((*commands)->name, 8, (*commands)->summary, error));
    return output_text(
        "\nExamples:\n"
        "  lakesift schema sales/\n"
        "  lakesift sql \"SELECT region, sum(total) FROM 'sales/' GROUP BY ALL\"\n"
        "  lakesift query sales/ --where \"year = 2024 AND total > 1000\" --select id\n"
        "  lakesift query sales/ --group-by region --select \"region, sum(total)\"\n"
        "  lakesift explain sales/ --where \"region = 'eu-west'\"\n\n"
        "\"lakesift COMMAND --help\" lists a command's options.\n"
        "\"lakesift completions SHELL\" prints completions for bash, zsh or fish.\n",
        error);
}
