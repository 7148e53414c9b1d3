#include "record/identifiers.h"

#include "base/bytes.h"

enum { LONGEST_STEM = 60 };

/* The keywords of C and C++, and the lower-case macros without arguments that compilers and usual
 * system headers define. Each has a space on both sides. */
static const char reserved_words[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t"
    " char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile wchar_t while xor xor_eq"
    " cdecl complex errno far h_addr h_errno hyper i386 imaginary interface linux math_errhandling"
    " mips near noreturn pascal s_addr sa_handler sa_sigaction sched_priority small sparc st_atime"
    " st_ctime st_mtime stderr stdin stdout sun unix ";

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_reserved(const char *name)
{
    size_t size = strlen(name);
    if (size > 2 && strcmp(name + size - 2, "_t") == 0)
        return true;
    for (const char *at = reserved_words; (at = strstr(at + 1, name));) {
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    }
    return false;
}

static bool is_ours(const char *name)
{
    return strncmp(name, "lks_", 4) == 0 || strncmp(name, "LKS_", 4) == 0;
}

bool identifier_is_free(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!is_letter(*at) && !is_digit(*at) && *at != '_')
            return false;
    }
    bool is_usual_type = strncmp(name, "int", 3) == 0 || strncmp(name, "uint", 4) == 0 ||
                         strcmp(name, "size_t") == 0 || strcmp(name, "ptrdiff_t") == 0;
    size_t size = strlen(name);
    bool is_own_type = size > 2 && strcmp(name + size - 2, "_t") == 0 && !is_usual_type;
    bool is_namespace = strcmp(name, "std") == 0 || strcmp(name, "lakesift") == 0;
    return is_letter(name[0]) && !is_ours(name) && !is_namespace &&
           (is_own_type || !is_reserved(name));
}

/* `Unit Price ($)` and `unitPrice` both become `unit_price`. */
static void make_stem(const char *name, char stem[LONGEST_STEM + 2])
{
    size_t size = 0;
    bool is_new_word = false;
    for (const char *at = name; *at && size < LONGEST_STEM; at++) {
        bool is_upper = *at >= 'A' && *at <= 'Z';
        if (!is_letter(*at) && !is_digit(*at)) {
            is_new_word = true;
            continue;
        }
        if (size > 0 && (is_new_word || (is_upper && at[-1] >= 'a' && at[-1] <= 'z')))
            stem[size++] = '_';
        stem[size++] = (char)(is_upper ? *at - 'A' + 'a' : *at);
        is_new_word = false;
    }
    stem[size] = '\0';
}

static lks_status add_identifier(scope *names, const char *name, arena *memory)
{
    size_t count = names->taken.count;
    TRY_PUSH(memory, names->clashes, count, 0, NULL);
    names->taken.table_memory = memory;
    return text_index_add(&names->taken, str_of(name), NULL, &(uint32_t){0}, NULL);
}

const char *scope_take(scope *names, const char *name, arena *memory)
{
    char stem[LONGEST_STEM + 2];
    make_stem(name, stem);
    const char *prefix = !stem[0] ? "column" : is_digit(stem[0]) || is_ours(stem) ? "column_" : "";
    const char *usual =
        arena_format(memory, "%s%s%s", prefix, stem, !prefix[0] && is_reserved(stem) ? "_" : "");
    if (!usual)
        return NULL;
    uint32_t first = text_index_find(&names->taken, str_of(usual)), number = first;
    const char *chosen = usual;
    while (number != TEXT_NOT_FOUND) {
        const char *joint = usual[strlen(usual) - 1] == '_' ? "" : "_";
        if (!(chosen = arena_format(memory, "%s%s%zu", usual, joint, ++names->clashes[first] + 1)))
            return NULL;
        number = text_index_find(&names->taken, str_of(chosen));
    }
    return add_identifier(names, chosen, memory) == LKS_OK ? chosen : NULL;
}

void add_string_literal(text_builder *text, const char *bytes)
{
    text_add_string(text, "\"");
    for (const unsigned char *at = (const unsigned char *)bytes; *at; at++) {
        if (*at == '"' || *at == '\\' ||
            (*at == '?' && at > (const unsigned char *)bytes && at[-1] == '?'))
            text_format(text, "\\%c", *at); /* two question marks could start a trigraph */
        else if (*at < ' ' || *at > '~')
            text_format(text, "\\%03o", *at);
        else
            text_add(text, at, 1);
    }
    text_add_string(text, "\"");
}
