#include "print/screen.h"

#include "output.h"
#include "print/visible.h"
#include "terminal.h"

#include <stdarg.h>

/* The command as it was typed, the closing advice, and the next prompt. */
enum { LINES_OF_OTHERS = 3 };

static struct {
    window_size size;
    size_t used;
    bool has_left_out;
} screen;

void screen_start(void)
{
    screen.size = terminal_size(STANDARD_OUTPUT);
    screen.used = LINES_OF_OTHERS;
}

bool screen_is_on(void)
{
    return screen.size.width > 0;
}

size_t screen_share(size_t later)
{
    return (screen.size.height - MIN(screen.used, screen.size.height)) / (later + 1);
}

void screen_use(size_t lines)
{
    screen.used += lines;
}

void screen_leave_out(const char *text)
{
    note("(%s)", text);
    screen.used++;
    screen.has_left_out = true;
}

typedef struct sentence {
    char text[LKS_MESSAGE_SIZE];
} sentence;

/* Adds a part, after `joint` unless it is the first. */
PRINTF_LIKE(3, 4) static void add_part(sentence *line, const char *joint, const char *format, ...)
{
    size_t used = strlen(line->text);
    (void)snprintf(line->text + used, sizeof line->text - used, "%s", used ? joint : "");
    used = strlen(line->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line->text + used, sizeof line->text - used, format, arguments);
    va_end(arguments);
}

static size_t width_of(const char *text, size_t size)
{
    return fit_visible(text, size, SIZE_MAX).width;
}

static bool fits_in_a_note(const sentence *line)
{
    size_t size = strlen(line->text);
    return size < sizeof line->text / 2 &&
           width_of(line->text, size) + strlen("()") <= screen.size.width;
}

/* Names as many as fit. */
static sentence name_hidden(const omissions *table)
{
    sentence names = {0}, best = {0};
    for (size_t count = 1; count <= table->hidden_count; count++) {
        add_part(&names, ", ", "%.*s", LKS_STR_ARGS(table->hidden[count - 1]));
        sentence line = {0};
        add_part(&line, "", "left out: %s", names.text);
        if (count < table->hidden_count)
            add_part(&line, " ", "and %s more", count_figure(table->hidden_count - count).text);
        if (fits_in_a_note(&line))
            best = line;
        else if (!fits_in_a_note(&names))
            break;
    }
    return best;
}

void screen_report(const omissions *table)
{
    sentence amounts = {0};
    if (table->rows_known > table->rows_shown)
        add_part(&amounts, "", "%s of %s%s rows", count_figure(table->rows_shown).text,
                 table->knows_all_rows ? "" : "at least ", count_figure(table->rows_known).text);
    if (table->hidden_count > 0)
        add_part(&amounts, "; ", "%s of %s columns",
                 count_figure(table->column_count - table->hidden_count).text,
                 count_figure(table->column_count).text);
    if (table->has_cut_values)
        add_part(&amounts, "; ", "values cut to fit");
    if (!amounts.text[0])
        return;
    sentence names = name_hidden(table), both = amounts;
    if (names.text[0])
        add_part(&both, "; ", "%s", names.text);
    bool is_one_line = fits_in_a_note(&both) || !names.text[0];
    screen_leave_out(is_one_line ? both.text : amounts.text);
    if (!is_one_line)
        screen_leave_out(names.text);
}

void screen_finish(const char *advice)
{
    if (screen.has_left_out)
        note("(--full or a pipe gets everything%s)", advice);
}
