/* Quoting and escaping: from a cell's plain text to what a format needs. */
#ifndef LKS_CLI_PRINT_DRESS_H
#define LKS_CLI_PRINT_DRESS_H

#include "print/column.h"

/* Decides how `type->latest` goes into a line. Most runs need no more than copying. */
void choose_dress(column *type);

/* Each is a cell_dresser. */
char *dress_json_string(char *out, const char *text, size_t size);
char *dress_csv(char *out, const char *text, size_t size);
char *dress_excel_text(char *out, const char *text, size_t size);

#endif
