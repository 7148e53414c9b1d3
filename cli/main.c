/* Choosing a command, running it, and reporting how it went. */
#include "command.h"

#include "print/screen.h"
#include "terminal.h"

#include <strings.h>

enum { EXIT_USAGE = 2 };

extern const command any_command, all_command, query_command, count_command, explain_command,
    schema_command, inspect_command, files_command, history_command, gen_command, copy_command,
    index_command, sql_command, describe_command, delete_command, compact_command, vacuum_command;

static const command *const commands[] = {
    &query_command,    &sql_command,     &count_command,
    &any_command,      &all_command,     &explain_command,
    &describe_command, &schema_command,  &inspect_command,
    &files_command,    &history_command, &index_command,
    &gen_command,      &copy_command,    &delete_command,
    &compact_command,  &vacuum_command,  NULL,
};

static lks_status find_command(const char *name, const command **found, lks_error *error)
{
    for (size_t index = 0; commands[index]; index++) {
        *found = commands[index];
        if (strcasecmp(name, commands[index]->name) == 0)
            return LKS_OK;
    }
    *found = NULL;
    if (strpbrk(name, "./\\"))
        return FAIL_USAGE(error, "the command comes first, as in: lakesift query %s", name);
    return FAIL_USAGE(error, "no command \"%s\"", name);
}

static void report_skipped(lks_stage stage, const lks_amount *skipped)
{
    const uint64_t counts[] = {skipped->files, skipped->row_groups, skipped->pages, skipped->rows};
    static const char *const nouns[] = {"file", "row group", "page", "row"};
    char text[LKS_MESSAGE_SIZE] = "";
    for (size_t index = 0; index < COUNT_OF(counts); index++) {
        size_t used = strlen(text);
        if (counts[index] > 0)
            (void)snprintf(text + used, sizeof text - used, "%s%s %s%s", used ? ", " : "",
                           count_figure(counts[index]).text, nouns[index],
                           counts[index] == 1 ? "" : "s");
    }
    if (text[0])
        note("skipped:  %s by %s", text, lks_stage_key(stage));
}

static void report_stats(lks_query *query, int64_t milliseconds)
{
    lks_stats stats;
    lks_query_stats(query, &stats);
    note("files:    %s opened of %s", count_figure(stats.files_opened).text,
         count_figure(stats.total.files).text);
    for (lks_stage stage = 0; stage < LKS_STAGE_COUNT; stage++)
        report_skipped(stage, &stats.skipped[stage]);
    note("rows:     %s matched; %s filtered, %s proved by metadata",
         count_figure(stats.rows_matched).text, count_figure(stats.rows_filtered).text,
         count_figure(stats.rows_proved).text);
    note("read:     %s; requests: %s; pages decoded: %s", size_figure(stats.bytes_read).text,
         count_figure(stats.requests).text, count_figure(stats.pages_read).text);
    note("time:     %s ms", count_figure((uint64_t)milliseconds).text);
}

static lks_status run_command(invocation *call, lks_error *error)
{
    int64_t started = terminal_milliseconds();
    if (!option_text(call, "no-progress"))
        progress_start();
    TRY(invocation_open(call, error));
    if (call->format == FORMAT_TABLE && !option_text(call, "full"))
        screen_start();
    if (call->action->cleans_up)
        terminal_catch_interrupts();

    lks_status status = call->action->run(call, error);
    progress_stop();
    screen_finish(call->statement ? "; LIMIT and the select list choose"
                  : command_takes(call->action, query_options)
                      ? "; --limit N and --select LIST choose"
                      : "");
    if (!call->query || status == LKS_ERROR_CANCELLED)
        return status;

    /* The funnel that `explain` draws has the warnings in it. */
    const char *warning;
    for (size_t index = 0;
         call->action != &explain_command && (warning = lks_query_warning(call->query, index));
         index++)
        note_warning(NULL, warning);
    if (status == LKS_OK && option_text(call, "stats"))
        report_stats(call->query, terminal_milliseconds() - started);
    return status;
}

static lks_status dispatch(invocation *call, char **arguments, size_t count, lks_error *error)
{
    if (count == 0)
        return FAIL_USAGE(error, "a command is needed, as in: lakesift query data.parquet");
    if (strcmp(arguments[0], "--version") == 0)
        return output_format_text(error, "lakesift %s\n", lks_version());
    if (strcmp(arguments[0], "completions") == 0)
        return print_completions(commands, arguments + 1, count - 1, error);

    bool wants_help = strcmp(arguments[0], "help") == 0 || strcmp(arguments[0], "--help") == 0 ||
                      strcmp(arguments[0], "-h") == 0;
    if (wants_help && count == 1)
        return print_program_help(commands, error);
    TRY(find_command(arguments[wants_help], &call->action, error));
    call->wants_help = wants_help;
    TRY(parse_arguments(call, arguments + 1, count - 1, error));
    return call->wants_help ? print_command_help(call->action, error) : run_command(call, error);
}

int run_program(char **arguments, size_t count)
{
    invocation call = {0};
    lks_error error;
    lks_status status = dispatch(&call, arguments, count, &error);
    invocation_close(&call);
    progress_stop();

    if (status != LKS_OK && terminal_was_interrupted())
        terminal_resume_interrupt();
    if (status == LKS_OK || status == LKS_ERROR_CANCELLED)
        return EXIT_SUCCESS;
    note("lakesift: %s", error.message);
    if (status != LKS_ERROR_ARGUMENT)
        return EXIT_FAILURE;
    note("See \"lakesift %s%s--help\".", call.action ? call.action->name : "",
         call.action ? " " : "");
    return EXIT_USAGE;
}
