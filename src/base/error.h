/* Reporting failures. An `lks_error *` may always be NULL, so only these functions touch it. */
#ifndef LKS_BASE_ERROR_H
#define LKS_BASE_ERROR_H

#include "lakesift/status.h"

/* On Windows, plain `printf` means Microsoft's old dialect, without `%zu`. */
#if defined(_WIN32) && !defined(__clang__)
#define PRINTF_LIKE(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#endif

#define TRY(call)                       \
    do {                                \
        lks_status try_status = (call); \
        if (try_status != LKS_OK)       \
            return try_status;          \
    } while (0)

/* Fills `error` and yields `status`, in a form that static analysis can follow. */
#define FAIL(error, status, ...) (error_format((error), (status), __VA_ARGS__), (status))
#define FAIL_MEMORY(error) FAIL((error), LKS_ERROR_MEMORY, "out of memory")

/* Returns LKS_ERROR_MEMORY from the calling function when `pointer` is NULL. */
#define TRY_ALLOC(pointer, error)      \
    do {                               \
        if ((pointer) == NULL)         \
            return FAIL_MEMORY(error); \
    } while (0)

/* In a public call: returns LKS_ERROR_ARGUMENT from it when the argument is NULL. */
#define TRY_GIVEN(argument, error) TRY_GIVEN_ARRAY(argument, 1, error)

/* The same for an array, which may be NULL if it has no items. */
#define TRY_GIVEN_ARRAY(argument, count, error)                                                \
    do {                                                                                       \
        if (!(argument) && (count) > 0)                                                        \
            return FAIL((error), LKS_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #argument); \
    } while (0)

/* Fails if the caller's struct of the public `type`, which may be NULL, uses `reserved`. */
#define CHECK_RESERVED(type, given, error) \
    check_reserved((const type *){given}, offsetof(type, reserved), sizeof(type), #type, (error))

lks_status check_reserved(const void *given, size_t from, size_t size, const char *owner,
                          lks_error *error);

void error_format(lks_error *error, lks_status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "<context>: " before the message unless `status` is LKS_OK. Returns `status`. */
lks_status error_prefix(lks_error *error, lks_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Hands a failure kept in `from` to the caller, and returns its status. */
lks_status error_copy(lks_error *error, const lks_error *from);

#endif
