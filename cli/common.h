/* Small helpers for the whole program. */
#ifndef LKS_CLI_COMMON_H
#define LKS_CLI_COMMON_H

#include "lakesift/lakesift.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __MINGW32__
#define PRINTF_LIKE(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define TRY(call)                       \
    do {                                \
        lks_status try_status = (call); \
        if (try_status != LKS_OK)       \
            return try_status;          \
    } while (0)

/* Fills `error` and yields `status`. LKS_ERROR_ARGUMENT is wrong usage, and exits with 2. */
#define FAIL(error, status, ...) (describe_failure((error), (status), __VA_ARGS__), (status))
#define FAIL_USAGE(error, ...) FAIL((error), LKS_ERROR_ARGUMENT, __VA_ARGS__)
#define FAIL_MEMORY(error) FAIL((error), LKS_ERROR_MEMORY, "out of memory")

void describe_failure(lks_error *error, lks_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
