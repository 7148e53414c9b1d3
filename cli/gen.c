/* The command that prints a struct and its mapping for a table. */
#include "command.h"

static const option gen_options[] = {
    {.name = "name", .value = "STRUCT", .help = "the name of the struct (required)"},
    {.name = "language", .value = "LANGUAGE", .help = "c (the default) or c++"},
    {0},
};

static lks_status run_gen(invocation *call, lks_error *error)
{
    const char *name = option_text(call, "name");
    if (!name)
        return FAIL_USAGE(error, "gen needs the struct's name, as in: --name sale");
    const char *language = option_text(call, "language");
    size_t is_cpp = 0;
    if (language)
        TRY(parse_choice("language", language, (const char *[]){"c", "c++", "cpp", NULL}, &is_cpp,
                         error));
    char *header;
    TRY((is_cpp ? lks_table_generate_cpp_header : lks_table_generate_header)(call->table, name,
                                                                             &header, error));
    lks_status status = output_text(header, error);
    lks_free(header);
    return status;
}

const command gen_command = {
    .name = "gen",
    .summary = "print a C or C++ header with a struct and mapping for the table",
    .examples = "  lakesift gen sales/ --name sale > sale.h\n"
                "  lakesift gen sales/ --name sale --language c++ > sale.hpp\n",
    .options = {gen_options},
    .run = run_gen,
};
