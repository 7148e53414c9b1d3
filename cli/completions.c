/* Shell completions, written from the tables of commands and options. An option's value completes
 * to files if it is called PATH, and to the words of its help if that is a list of them. */
#include "command.h"

#define SHELL_NAMES "bash zsh fish"

typedef struct word_list {
    char text[256]; /* with spaces between them */
} word_list;

/* Copies a help text without its remarks in parentheses, and without a preamble that ends in ": ".
 */
static void copy_without_remarks(const char *help, word_list *plain)
{
    const char *colon = strstr(help, ": ");
    size_t size = 0;
    int depth = 0;
    for (help = colon ? colon + 2 : help; *help && size + 1 < sizeof plain->text; help++) {
        depth += help[0] == ' ' && help[1] == '(';
        if (depth == 0)
            plain->text[size++] = *help;
        depth -= depth > 0 && *help == ')';
    }
    plain->text[size] = '\0';
}

/* The words of a help text such as "if it exists: error (the default), skip or append", or none. */
static word_list choices_of(const option *key)
{
    word_list plain, found = {0};
    copy_without_remarks(key->help, &plain);
    char *out = found.text;
    for (const char *at = plain.text;; *out++ = ' ') {
        size_t size = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_-+");
        out = (char *)memcpy(out, at, size) + size;
        at += size;
        size_t joint = strncmp(at, ", ", 2) == 0 ? 2 : strncmp(at, " or ", 4) == 0 ? 4 : 0;
        if (size == 0 || joint == 0) {
            bool is_list = size > 0 && *at == '\0' && strchr(found.text, ' ');
            return is_list && !strchr(key->value, '=') ? found : (word_list){0};
        }
        at += joint;
    }
}

static bool takes_path(const option *key)
{
    return strcmp(key->value, "PATH") == 0;
}

/* Text for between single quotes. `quote` stands for one, and `special` get a backslash. */
static word_list escaped(const char *text, const char *quote, const char *special)
{
    word_list result = {0};
    for (size_t size = 0; *text && size + 8 < sizeof result.text; text++) {
        if (*text == '\'') {
            size += (size_t)snprintf(result.text + size, sizeof result.text - size, "%s", quote);
            continue;
        }
        if (strchr(special, *text))
            result.text[size++] = '\\';
        result.text[size++] = *text;
    }
    return result;
}

static lks_status print_names(const command *const *commands, lks_error *error)
{
    for (; *commands; commands++)
        TRY(output_format_text(error, "%s ", (*commands)->name));
    return LKS_OK;
}

static lks_status print_bash_command(const command *action, lks_error *error)
{
    const option *key;
    for (option_walk walk = {0}; (key = next_option(action, &walk));) {
        if (key->value && !takes_path(key))
            TRY(output_format_text(error, "    '%s --%s') words='%s' ;;\n", action->name, key->name,
                                   choices_of(key).text));
    }
    TRY(output_format_text(error, "    '%s '*) [[ $current == -* ]] || return 0; words='",
                           action->name));
    for (option_walk walk = {0}; (key = next_option(action, &walk));)
        TRY(output_format_text(error, "--%s ", key->name));
    return output_text("--help' ;;\n", error);
}

/* Where the function gives nothing and leaves `default` on, bash completes files. */
static lks_status print_bash(const command *const *commands, lks_error *error)
{
    TRY(output_text(
        "_lakesift() {\n"
        "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
        "    local action=${COMP_WORDS[1]} words=\n"
        "    if [[ $current == = ]]; then\n"
        "        current=\n"
        "    elif [[ $previous == = ]]; then\n"
        "        previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
        "    fi\n"
        "    ((COMP_CWORD > 1)) || action=\n"
        "    case \"$action $previous\" in\n"
        "    ' '* | 'help help') words='",
        error));
    TRY(print_names(commands, error));
    TRY(output_text("completions help' ;;\n    'completions completions') words='" SHELL_NAMES
                    "' ;;\n",
                    error));
    for (; *commands; commands++)
        TRY(print_bash_command(*commands, error));
    return output_text(
        "    esac\n"
        "    compopt +o default 2>/dev/null\n"
        "    local last=${current##*,}\n"
        "    COMPREPLY=($(compgen -P \"${current%\"$last\"}\" -W \"$words\" -- \"$last\"))\n"
        "}\n"
        "complete -o default -F _lakesift lakesift\n",
        error);
}

static lks_status print_zsh_option(const option *key, lks_error *error)
{
    TRY(output_format_text(error, "        '%s--%s%s[%s]", key->repeats ? "*" : "", key->name,
                           key->value ? "=" : "", escaped(key->help, "'\\''", "[]\\").text));
    if (!key->value)
        return output_text("' \\\n", error);
    word_list words = choices_of(key);
    if (!words.text[0])
        return output_format_text(error, ":%s:%s' \\\n", key->value,
                                  takes_path(key) ? "_files" : " ");
    bool is_list = strcmp(key->value, "LIST") == 0;
    return output_format_text(error, ":%s:%s%s%s' \\\n", key->value,
                              is_list ? "_sequence compadd - " : "(", words.text,
                              is_list ? "" : ")");
}

static lks_status print_zsh(const command *const *commands, lks_error *error)
{
    TRY(output_text("#compdef lakesift\n_lakesift() {\n    local -a actions=(\n", error));
    for (const command *const *each = commands; *each; each++)
        TRY(output_format_text(error, "        '%s:%s'\n", (*each)->name,
                               escaped((*each)->summary, "'\\''", "\\").text));
    TRY(output_text("        'completions:print completions for a shell' 'help:list the options'\n"
                    "    )\n"
                    "    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                    "        _describe command actions\n"
                    "        return\n"
                    "    fi\n"
                    "    shift words\n"
                    "    ((CURRENT--))\n"
                    "    case $words[1] in\n"
                    "    completions) _arguments ':shell:(" SHELL_NAMES ")' ;;\n",
                    error));
    for (; *commands; commands++) {
        TRY(output_format_text(error, "    %s) _arguments -S \\\n", (*commands)->name));
        const option *key;
        for (option_walk walk = {0}; (key = next_option(*commands, &walk));)
            TRY(print_zsh_option(key, error));
        TRY(output_text("        '--help[list the options]' '*:table:_files' ;;\n", error));
    }
    /* The script is either loaded from fpath, as the function's body, or sourced. */
    return output_text("    esac\n}\n"
                       "if [[ $funcstack[1] == _lakesift ]]; then\n"
                       "    _lakesift \"$@\"\n"
                       "else\n"
                       "    compdef _lakesift lakesift\n"
                       "fi\n",
                       error);
}

static lks_status print_fish_command(const command *action, lks_error *error)
{
    TRY(output_format_text(
        error, "complete -c lakesift -n '__lakesift_after \"\" help' -f -a %s -d '%s'\n",
        action->name, escaped(action->summary, "\\'", "\\").text));
    const option *key;
    for (option_walk walk = {0}; (key = next_option(action, &walk));) {
        TRY(output_format_text(error, "complete -c lakesift -n '__lakesift_after %s' -l %s -d '%s'",
                               action->name, key->name, escaped(key->help, "\\'", "\\").text));
        if (key->value && !takes_path(key))
            TRY(output_format_text(error, " -x -a '%s'", choices_of(key).text));
        TRY(output_text(key->value && takes_path(key) ? " -r\n" : "\n", error));
    }
    return LKS_OK;
}

static lks_status print_fish(const command *const *commands, lks_error *error)
{
    TRY(output_text("function __lakesift_after\n"
                    "    set -l words (commandline -opc)\n"
                    "    contains -- \"$words[2]\" $argv\n"
                    "end\n"
                    "complete -c lakesift -l help -d 'list the options'\n"
                    "complete -c lakesift -n '__lakesift_after \"\"' -f -a 'completions help'\n"
                    "complete -c lakesift -n '__lakesift_after completions' -f -a '" SHELL_NAMES
                    "'\n",
                    error));
    for (; *commands; commands++)
        TRY(print_fish_command(*commands, error));
    return LKS_OK;
}

lks_status print_completions(const command *const *commands, char **arguments, size_t count,
                             lks_error *error)
{
    const char *shell = count == 1 ? arguments[0] : "";
    if (strcmp(shell, "bash") == 0)
        return print_bash(commands, error);
    if (strcmp(shell, "zsh") == 0)
        return print_zsh(commands, error);
    if (strcmp(shell, "fish") == 0)
        return print_fish(commands, error);
    return FAIL_USAGE(error, "completions needs the name of one shell: bash, zsh or fish");
}
