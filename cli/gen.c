/* The command that prints a struct and its mapping for a table. */
#include "command.h"

static const option gen_options[] = {
    {.name = "name", .value = "STRUCT", .help = "the name of the struct (required)"},
    {0},
};

static lks_status run_gen(invocation *call, lks_error *error)
{
    const char *name = option_text(call, "name");
    if (!name)
        return FAIL_USAGE(error, "gen needs the struct's name, as in: --name sale");
    char *header;
    TRY(lks_table_generate_header(call->table, name, &header, error));
    lks_status status = output_text(header, error);
    lks_free(header);
    return status;
}

const command gen_command = {
    .name = "gen",
    .summary = "print a C header with a struct and mapping for the table",
    .examples = "  lakesift gen sales/ --name sale > sale.h\n",
    .options = {gen_options},
    .run = run_gen,
};
