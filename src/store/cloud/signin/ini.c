#include "store/cloud/signin/ini.h"

#include "store/cloud/signin/login.h"

#include <strings.h>

typedef struct ini_reader {
    ini_file *file;
    arena *memory;
    const char *last_key; /* that is not nested; NULL at the start of a section */
    size_t last_indent;
} ini_reader;

static lks_status read_line(ini_reader *self, char *line, lks_error *error)
{
    ini_file *file = self->file;
    size_t indent = strspn(line, " \t");
    bool is_nested = self->last_key && indent > self->last_indent;
    line = trim_spaces(line);
    char *end = strrchr(line, ']'), *divider = strpbrk(line, is_nested ? "=" : "=:");
    if (*line == '[' && end && !is_nested) {
        *end = '\0';
        self->last_key = NULL;
        TRY_PUSH(self->memory, file->sections, file->count, (ini_section){.name = line + 1}, error);
    } else if (divider && file->count > 0 && !strchr("#;", *line)) {
        *divider = '\0';
        ini_setting added = {is_nested ? self->last_key : "", trim_spaces(line),
                             trim_spaces(divider + 1)};
        ini_section *section = &file->sections[file->count - 1];
        TRY_PUSH(self->memory, section->settings, section->count, added, error);
        if (!is_nested)
            *self = (ini_reader){file, self->memory, added.key, indent};
    }
    return LKS_OK;
}

lks_status ini_load(const char *path, arena *memory, ini_file *file, lks_error *error)
{
    *file = (ini_file){.path = path};
    char *text = NULL;
    lks_status status = path ? login_read_file(path, memory, &text, error) : LKS_ERROR_NOT_FOUND;
    if (status != LKS_OK)
        return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
    ini_reader reader = {.file = file, .memory = memory};
    for (char *line = text, *next; line; line = next) {
        if ((next = strchr(line, '\n')))
            *next++ = '\0';
        TRY(read_line(&reader, line, error));
    }
    return LKS_OK;
}

static const ini_setting *find(const ini_section *section, const char *parent, const char *key)
{
    for (size_t i = 0; section && i < section->count; i++) {
        const ini_setting *setting = &section->settings[i];
        if (strcasecmp(setting->key, key) == 0 && strcasecmp(setting->parent, parent) == 0)
            return setting;
    }
    return NULL;
}

const char *ini_get(const ini_section *section, const char *parent, const char *key)
{
    const ini_setting *setting = find(section, parent, key);
    return setting && *setting->value ? setting->value : NULL;
}

const char *ini_repeated_key(const ini_section *section)
{
    for (size_t i = 0; section && i < section->count; i++) {
        const ini_setting *setting = &section->settings[i];
        if (find(section, setting->parent, setting->key) != setting)
            return setting->key;
    }
    return NULL;
}

/* On Windows a backslash parts folders, and escapes only a double quote. */
static bool is_escape(const char *at, char quote)
{
#ifdef _WIN32
    (void)quote;
    return at[0] == '\\' && at[1] == '"';
#else
    return at[0] == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1])));
#endif
}

/* Copies one word to `*to`, and returns what follows it, or NULL. */
static const char *copy_word(const char *from, char **to)
{
    char quote = '\0';
    for (; *from && (quote || !strchr(" \t", *from)); from++) {
        if (is_escape(from, quote))
            *(*to)++ = *++from;
        else if (quote ? *from == quote : *from == '"' || *from == '\'')
            quote = (char)(quote ? '\0' : *from);
        else
            *(*to)++ = *from;
    }
    *(*to)++ = '\0';
    return quote ? NULL : from;
}

lks_status split_words(const char *text, arena *memory, const char ***words, size_t *count,
                       lks_error *error)
{
    char *to = ARENA_NEW(memory, char, strlen(text) + 1);
    *words = ARENA_NEW(memory, const char *, strlen(text) / 2 + 2);
    if (!to || !*words)
        return FAIL_MEMORY(error);
    for (*count = 0; *(text += strspn(text, " \t"));) {
        (*words)[(*count)++] = to;
        if (!(text = copy_word(text, &to)))
            return FAIL(error, LKS_ERROR_ARGUMENT, "a quote is not closed");
    }
    return LKS_OK;
}
