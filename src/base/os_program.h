/* Running another program for what it prints. No shell is involved. */
#ifndef LKS_BASE_OS_PROGRAM_H
#define LKS_BASE_OS_PROGRAM_H

#include "base/arena.h"
#include "base/text.h"

#include <stdatomic.h>

/* A program with its arguments and environment, as they were when it was looked up. */
typedef struct os_program {
    const char *path;
    const char *const *arguments; /* from its name on, and ending in NULL */
    const char *const *environment;
} os_program;

/* Finds `arguments[0]`, which are borrowed, or fails with LKS_ERROR_NOT_FOUND. A bare name is
 * looked for in the absolute folders of PATH alone, so that the working folder cannot supply it. */
lks_status os_program_find(const char *const *arguments, arena *memory, os_program *program,
                           lks_error *error);

/* Runs it with no input, and discards its standard error. It is killed once `*is_stopped`, or when
 * it takes too long or prints too much. An exit code other than 0 is LKS_ERROR_DENIED. */
lks_status os_program_run(const os_program *program, int64_t limit_ms,
                          const atomic_bool *is_stopped, text_builder *output, lks_error *error);

#endif
