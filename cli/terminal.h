/* All that the program asks of the operating system. */
#ifndef LKS_CLI_TERMINAL_H
#define LKS_CLI_TERMINAL_H

#include "common.h"

typedef enum { STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR } channel;
typedef enum { CHANNEL_TERMINAL, CHANNEL_PIPE, CHANNEL_FILE } channel_kind;

/* The program proper. Its arguments are UTF-8, and its standard streams binary. */
int run_program(char **arguments, size_t count);

channel_kind terminal_kind(channel which);

/* In columns and lines; zeros if it is not a terminal. */
typedef struct window_size {
    size_t width, height;
} window_size;
window_size terminal_size(channel which);

/* Writes it all. Returns 0 or an errno value, which is EPIPE when the reader has gone. */
int terminal_write(channel which, const char *data, size_t size);

int64_t terminal_milliseconds(void);

/* From now on the first Ctrl-C, or request to terminate, is only recorded. */
void terminal_catch_interrupts(void);
bool terminal_was_interrupted(void);

/* Ends the process as the recorded signal would have. */
void terminal_resume_interrupt(void);

#endif
