/* The command line, which uses only the library's public headers. Each *command* is a struct
 * with its options, its help and a function to run, and main.c lists them. The parser, the help
 * and the shells' completions all work from those structs, so they cannot disagree. An
 * *invocation* is one parsed command line, with what it has opened. */
#ifndef LKS_CLI_COMMAND_H
#define LKS_CLI_COMMAND_H

#include "output.h"
#include "print/print.h"
#include "progress.h"

/* A list of options ends with a zeroed one. Help that lists the values, as in "if it exists: error
 * (the default), skip or append", gives them to the shells' completions too. */
typedef struct option {
    const char *name;  /* without the dashes */
    const char *value; /* as help names it, such as "LIST"; NULL for a flag */
    const char *help;
    bool repeats; /* otherwise giving it twice is wrong usage */
} option;

/* Every command takes `common_options`. A command that takes `query_options` needs the other. */
extern const option common_options[], filter_options[], query_options[];

/* Those of `filter_options` that follow --where and --param. */
#define RUN_OPTIONS (&filter_options[2])

/* The --where of a command that works on whole files. */
/* clang-format off */
#define FILE_FILTER {"where", "EXPR", "only the files that pruning leaves for this filter", false}
/* clang-format on */

typedef struct setting {
    const option *key;
    const char *value;
} setting;

typedef struct command command;

/* One run of the program. It owns all that it points to. */
typedef struct invocation {
    const command *action;
    const char **uris; /* the table: one URI, or a list of files */
    size_t uri_count;
    const char *destination;
    const char *statement;
    setting *settings;
    size_t setting_count;
    bool wants_help;
    output_format format;
    uint64_t memory_limit; /* 0 if none was given */

    lks_table_options table_options; /* with the context and the storage options */
    lks_rest_catalog catalog;
    lks_table *table;
    lks_query *query; /* built from the options, if the command runs one */
    void **allocations;
    size_t allocation_count;
} invocation;

enum { MAX_OPTION_LISTS = 3 };

struct command {
    const char *name;
    const char *summary;                     /* one line, in lower case */
    const char *examples;                    /* whole lines, each indented by two spaces */
    const option *options[MAX_OPTION_LISTS]; /* its own first; `common_options` is implied */
    bool has_destination;                    /* its last operand is DEST */
    bool has_statement;                      /* its one operand is SQL, which names the table */
    bool lists_columns; /* a row for each column, so a terminal gets every row */
    bool cleans_up; /* Ctrl-C makes `progress_update` return false, instead of ending the process */

    /* Called with the table open. Afterwards the query's warnings and `--stats` are printed. */
    lks_status (*run)(invocation *call, lks_error *error);
};

/* Reads the arguments that follow the command's name. */
lks_status parse_arguments(invocation *call, char **arguments, size_t count, lks_error *error);
bool command_takes(const command *action, const option *list);

/* Steps through a command's options and then the common ones. A walk starts zeroed. */
typedef struct option_walk {
    size_t list, place;
} option_walk;
const option *next_option(const command *action, option_walk *walk);

/* An option's value, which is empty for a flag, or NULL if it was not given. */
const char *option_text(const invocation *call, const char *name);

/* Steps through the values of an option that repeats. `*position` starts at 0. */
const char *option_next(const invocation *call, const char *name, size_t *position);

/* These leave the result as it is when the option was not given. */
lks_status option_number(const invocation *call, const char *name, uint64_t *number,
                         lks_error *error);
lks_status option_signed(const invocation *call, const char *name, int64_t *number,
                         lks_error *error);
lks_status option_bytes(const invocation *call, const char *name, uint64_t *bytes,
                        lks_error *error);

/* The value's place among `choices`, which end with NULL. Letter case does not matter. */
lks_status parse_choice(const char *name, const char *value, const char *const *choices,
                        size_t *chosen, lks_error *error);

/* The items of all of an option's values, split at commas and trimmed. "Quotes" keep an item whole.
 */
lks_status option_list(invocation *call, const char *name, const char *const **items, size_t *count,
                       lks_error *error);

/* All of an option's values, each of the form KEY=VALUE. */
lks_status option_pairs(invocation *call, const char *name, const lks_key_value **pairs,
                        size_t *count, lks_error *error);

/* Zeroed memory that lasts as long as the invocation, or NULL. */
void *invocation_allocate(invocation *call, size_t count, size_t size);

/* Opens the table and builds the query. Close the invocation even when this fails. */
lks_status invocation_open(invocation *call, lks_error *error);
void invocation_close(invocation *call);

/* Prints a stream in the chosen format, and releases it. */
lks_status print_result(invocation *call, struct ArrowArrayStream *stream, lks_error *error);

/* `commands` ends with NULL. */
lks_status print_program_help(const command *const *commands, lks_error *error);
lks_status print_command_help(const command *action, lks_error *error);
lks_status print_completions(const command *const *commands, char **arguments, size_t count,
                             lks_error *error);

#endif
