/* Reading the command line into operands and settings. */
#include "command.h"

#include <ctype.h>

bool command_takes(const command *action, const option *list)
{
    for (size_t index = 0; index < MAX_OPTION_LISTS; index++) {
        if (action->options[index] == list)
            return true;
    }
    return false;
}

void *invocation_allocate(invocation *call, size_t count, size_t size)
{
    size_t room = (call->allocation_count + 1) * sizeof *call->allocations;
    void **grown = (void **)realloc((void *)call->allocations, room);
    if (!grown)
        return NULL;
    call->allocations = grown;
    return grown[call->allocation_count++] = calloc(count + 1, size);
}

static int folded(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* How many of the first `size` letters of `typed` agree with `word`. */
static size_t common_start(const char *typed, size_t size, const char *word)
{
    size_t same = 0;
    while (same < size && word[same] && folded(typed[same]) == folded(word[same]))
        same++;
    return same;
}

static bool is_word(const char *typed, size_t size, const char *word)
{
    return strlen(word) == size && common_start(typed, size, word) == size;
}

const option *next_option(const command *action, option_walk *walk)
{
    for (; walk->list <= MAX_OPTION_LISTS; walk->list++, walk->place = 0) {
        const option *list =
            walk->list < MAX_OPTION_LISTS ? action->options[walk->list] : common_options;
        if (list && list[walk->place].name)
            return &list[walk->place++];
    }
    return NULL;
}

static lks_status find_option(const command *action, const char *name, size_t size,
                              const option **found, lks_error *error)
{
    const option *nearest = NULL;
    size_t best = 1;
    for (option_walk walk = {0}; (*found = next_option(action, &walk));) {
        if (is_word(name, size, (*found)->name))
            return LKS_OK;
        size_t same = common_start(name, size, (*found)->name);
        if (same > best) {
            best = same;
            nearest = *found;
        }
    }
    if (nearest)
        return FAIL_USAGE(error, "%s has no option --%.*s; did you mean --%s?", action->name,
                          (int)size, name, nearest->name);
    return FAIL_USAGE(error, "%s has no option --%.*s", action->name, (int)size, name);
}

/* Reads the option at `*index`, and moves on to its value if that is an argument of its own. */
static lks_status read_option(invocation *call, char **arguments, size_t count, size_t *index,
                              lks_error *error)
{
    const char *name = arguments[*index] + 2;
    size_t size = strcspn(name, "=");
    const char *value = name[size] == '=' ? name + size + 1 : NULL;
    const option *key;
    TRY(find_option(call->action, name, size, &key, error));

    if (!key->repeats && option_text(call, key->name))
        return FAIL_USAGE(error, "--%s is given twice", key->name);
    if (!key->value && value)
        return FAIL_USAGE(error, "--%s takes no value", key->name);
    if (key->value && !value) {
        if (*index + 1 == count || strncmp(arguments[*index + 1], "--", 2) == 0)
            return FAIL_USAGE(error, "--%s needs a value: %s", key->name, key->value);
        value = arguments[++*index];
    }
    call->settings[call->setting_count++] = (setting){key, value ? value : ""};
    return LKS_OK;
}

static lks_status check_operands(invocation *call, lks_error *error)
{
    const command *action = call->action;
    if (action->has_statement && call->uri_count != 1)
        return FAIL_USAGE(error, "%s needs one statement, in quotes: \"SELECT * FROM 'sales/'\"",
                          action->name);
    if (action->has_statement)
        call->statement = call->uris[0];
    if (call->uri_count == 0)
        return FAIL_USAGE(error, "%s needs a table: a file, a folder, a glob or a URI",
                          action->name);
    if (action->has_destination) {
        if (call->uri_count == 1)
            return FAIL_USAGE(error, "%s needs a destination after the table", action->name);
        call->destination = call->uris[--call->uri_count];
    }
    /* The shell has split a filter that was not in quotes. */
    for (size_t index = 1; index < call->uri_count; index++) {
        if (call->uris[index][strspn(call->uris[index], "=<>!")] == '\0')
            return FAIL_USAGE(error, "unexpected \"%s\"; put a filter in quotes: --where \"a = 1\"",
                              call->uris[index]);
    }
    return LKS_OK;
}

lks_status parse_arguments(invocation *call, char **arguments, size_t count, lks_error *error)
{
    call->uris = (const char **)invocation_allocate(call, count, sizeof *call->uris);
    call->settings = invocation_allocate(call, count, sizeof *call->settings);
    if (!call->uris || !call->settings)
        return FAIL_MEMORY(error);

    bool only_operands = false;
    for (size_t index = 0; index < count && !call->wants_help; index++) {
        const char *argument = arguments[index];
        if (only_operands || argument[0] != '-' || argument[1] == '\0')
            call->uris[call->uri_count++] = argument;
        else if (strcmp(argument, "--") == 0)
            only_operands = true;
        else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
            call->wants_help = true;
        else if (argument[1] == '-')
            TRY(read_option(call, arguments, count, &index, error));
        else
            return FAIL_USAGE(error, "no option %s; options start with two dashes", argument);
    }
    return call->wants_help ? LKS_OK : check_operands(call, error);
}

const char *option_next(const invocation *call, const char *name, size_t *position)
{
    while (*position < call->setting_count) {
        const setting *each = &call->settings[(*position)++];
        if (strcmp(each->key->name, name) == 0)
            return each->value;
    }
    return NULL;
}

const char *option_text(const invocation *call, const char *name)
{
    return option_next(call, name, &(size_t){0});
}

static lks_str trimmed(const char *text, size_t size)
{
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    for (; size > 0 && isspace((unsigned char)*text); size--)
        text++;
    return (lks_str){text, size};
}

/* Digits, which `,` or `_` may set apart in threes. */
static bool read_number(lks_str text, uint64_t most, uint64_t *number)
{
    *number = 0;
    for (size_t index = 0; index < text.size; index++) {
        char next = text.data[index];
        if ((next == ',' || next == '_') && index > 0 && (text.size - index) % 4 == 0)
            continue;
        if (next < '0' || next > '9' || *number > (most - (uint64_t)(next - '0')) / 10)
            return false;
        *number = *number * 10 + (uint64_t)(next - '0');
    }
    return text.size > 0;
}

lks_status option_number(const invocation *call, const char *name, uint64_t *number,
                         lks_error *error)
{
    const char *text = option_text(call, name);
    if (text && !read_number(trimmed(text, strlen(text)), INT64_MAX, number))
        return FAIL_USAGE(error, "--%s needs a whole number from 0 to 2^63 - 1, not \"%s\"", name,
                          text);
    return LKS_OK;
}

lks_status option_signed(const invocation *call, const char *name, int64_t *number,
                         lks_error *error)
{
    const char *text = option_text(call, name);
    if (!text)
        return LKS_OK;
    lks_str word = trimmed(text, strlen(text));
    bool is_negative = word.size > 0 && word.data[0] == '-';
    lks_str digits = {word.data + is_negative, word.size - is_negative};
    uint64_t magnitude;
    if (!read_number(digits, (uint64_t)INT64_MAX + is_negative, &magnitude))
        return FAIL_USAGE(error, "--%s needs a whole number from -2^63 to 2^63 - 1, not \"%s\"",
                          name, text);
    *number = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return LKS_OK;
}

lks_status option_bytes(const invocation *call, const char *name, uint64_t *bytes, lks_error *error)
{
    const char *text = option_text(call, name);
    lks_error cause;
    if (text && lks_parse_size(text, bytes, &cause) != LKS_OK)
        return FAIL_USAGE(error, "--%s: %s", name, cause.message);
    return LKS_OK;
}

lks_status parse_choice(const char *name, const char *value, const char *const *choices,
                        size_t *chosen, lks_error *error)
{
    lks_str word = trimmed(value, strlen(value));
    char known[LKS_MESSAGE_SIZE / 2] = "";
    for (*chosen = 0; choices[*chosen]; ++*chosen) {
        if (is_word(word.data, word.size, choices[*chosen]))
            return LKS_OK;
        size_t used = strlen(known);
        const char *joint = choices[*chosen + 1] ? ", " : " or ";
        (void)snprintf(known + used, sizeof known - used, "%s%s", used ? joint : "",
                       choices[*chosen]);
    }
    return FAIL_USAGE(error, "--%s takes %s, not \"%s\"", name, known, value);
}

/* Copies the item at `*text` to `item`, and moves to the comma or the end that follows it. */
static bool read_item(const char **text, char *item)
{
    const char *next = *text + strspn(*text, " \t\r\n");
    if (*next != '"') {
        size_t size = strcspn(next, ",");
        lks_str word = trimmed(next, size);
        memcpy(item, word.data, word.size);
        *text = next + size;
        return true;
    }
    for (next++; *next && (*next != '"' || next[1] == '"'); next += *next == '"' ? 2 : 1)
        *item++ = *next;
    if (*next != '"')
        return false;
    *text = next + 1 + strspn(next + 1, " \t\r\n");
    return **text == ',' || **text == '\0';
}

lks_status option_list(invocation *call, const char *name, const char *const **items, size_t *count,
                       lks_error *error)
{
    size_t room = 0, position = 0;
    for (const char *text; (text = option_next(call, name, &position));)
        room += strlen(text) + 1;
    const char **list = (const char **)invocation_allocate(call, room, sizeof *list);
    char *item = invocation_allocate(call, room, 1);
    if (!list || !item)
        return FAIL_MEMORY(error);

    *items = list;
    *count = position = 0;
    for (const char *text; (text = option_next(call, name, &position));) {
        for (; *text; text += *text == ',') {
            if (!read_item(&text, item))
                return FAIL_USAGE(error, "--%s has a misplaced quote", name);
            if (*item) {
                list[(*count)++] = item;
                item += strlen(item) + 1;
            }
        }
    }
    if (*count == 0 && room > 0)
        return FAIL_USAGE(error, "--%s is empty", name);
    return LKS_OK;
}

lks_status option_pairs(invocation *call, const char *name, const lks_key_value **pairs,
                        size_t *count, lks_error *error)
{
    lks_key_value *list = invocation_allocate(call, call->setting_count, sizeof *list);
    if (!list)
        return FAIL_MEMORY(error);

    *pairs = list;
    *count = 0;
    size_t position = 0;
    for (const char *text; (text = option_next(call, name, &position));) {
        size_t size = strcspn(text, "=");
        lks_str word = trimmed(text, size);
        /* The text stays out of the message, since it may be a secret. */
        if (word.size == 0 || text[size] != '=')
            return FAIL_USAGE(error, "--%s needs the form KEY=VALUE", name);
        char *key = invocation_allocate(call, word.size, 1);
        if (!key)
            return FAIL_MEMORY(error);
        list[(*count)++] = (lks_key_value){memcpy(key, word.data, word.size), text + size + 1};
    }
    return LKS_OK;
}
