/* Quoting and escaping: from a cell's plain text to what a format needs. */
#ifndef LKS_CLI_PRINT_ESCAPE_H
#define LKS_CLI_PRINT_ESCAPE_H

#include "print/column.h"

/* Decides how `type->latest` goes into a line. Most runs need no more than copying. */
void choose_escape(column *type);

/* Each is a cell_escaper. */
char *escape_json_string(char *out, const char *text, size_t size);
char *escape_csv(char *out, const char *text, size_t size);
char *escape_excel_text(char *out, const char *text, size_t size);

/* The parts of those, for text that comes in chunks. The first two go between the quotes. */
char *put_json_escapes(char *out, const char *text, size_t size);
char *put_doubling_quotes(char *out, const char *text, size_t size);
bool csv_needs_quotes(const char *text, size_t size);

/* Whether a spreadsheet would change or run a cell's text. Zero it at first. */
typedef struct spreadsheet_look {
    bool has_started, needs_mark;
} spreadsheet_look;

/* Takes the next chunk, which cuts no short word. Returns whether more could change the answer. */
bool spreadsheet_look_at(spreadsheet_look *look, const char *text, size_t size);

#endif
