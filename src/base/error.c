#include "base/error.h"

#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A message that was cut to fit must not end inside a character. */
static void drop_last_character(char *message)
{
    size_t size = strlen(message);
    while (size > 0 && (message[size - 1] & 0xc0) == 0x80)
        size--;
    message[size > 0 ? size - 1 : 0] = '\0';
}

void error_format(lks_error *error, lks_status status, const char *format, ...)
{
    if (!error)
        return;
    char message[LKS_MESSAGE_SIZE]; /* an argument may be the error's own message */
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (size >= LKS_MESSAGE_SIZE)
        drop_last_character(message);
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
}

lks_status error_prefix(lks_error *error, lks_status status, const char *format, ...)
{
    if (status == LKS_OK || !error)
        return status;
    char context[LKS_MESSAGE_SIZE * 2 / 3]; /* leaves room for the cause */
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    if (size >= (int)sizeof context)
        drop_last_character(context);
    return FAIL(error, status, "%s: %s", context, error->message);
}

lks_status error_copy(lks_error *error, const lks_error *from)
{
    if (error && error != from)
        *error = *from;
    return from->status;
}

lks_status check_reserved(const void *given, size_t from, size_t size, const char *owner,
                          lks_error *error)
{
    for (size_t at = from; given && at < size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)given + at, sizeof word);
        if (word)
            return FAIL(error, LKS_ERROR_ARGUMENT,
                        "%s uses `reserved`: the library (" LKS_VERSION
                        ") is older than the program, or the struct did not start as zeros",
                        owner);
    }
    return LKS_OK;
}

lks_status lks_error_set(lks_error *error, lks_status status, const char *message)
{
    return FAIL(error, status, "%s", message ? message : lks_status_name(status));
}

const char *lks_version(void)
{
    return LKS_VERSION;
}

const char *lks_status_name(lks_status status)
{
    static const char *const names[] = {
        [LKS_OK] = "ok",
        [LKS_ERROR_ARGUMENT] = "invalid argument",
        [LKS_ERROR_QUERY] = "invalid query",
        [LKS_ERROR_NOT_FOUND] = "not found",
        [LKS_ERROR_EXISTS] = "already exists",
        [LKS_ERROR_DENIED] = "access denied",
        [LKS_ERROR_CORRUPT] = "damaged data",
        [LKS_ERROR_UNSUPPORTED] = "unsupported",
        [LKS_ERROR_SCHEMA] = "schema mismatch",
        [LKS_ERROR_OVERFLOW] = "overflow",
        [LKS_ERROR_LIMIT] = "past a limit",
        [LKS_ERROR_MEMORY] = "out of memory",
        [LKS_ERROR_BUDGET] = "over the memory budget",
        [LKS_ERROR_IO] = "input or output failed",
        [LKS_ERROR_UNAVAILABLE] = "unavailable",
        [LKS_ERROR_CHANGED] = "changed",
        [LKS_ERROR_CANCELLED] = "cancelled",
        [LKS_ERROR_DEADLINE] = "deadline passed",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

bool lks_status_is_retryable(lks_status status)
{
    return status == LKS_ERROR_UNAVAILABLE || status == LKS_ERROR_CHANGED ||
           status == LKS_ERROR_DEADLINE;
}

void lks_free(void *memory)
{
    free(memory);
}
