/* Statuses and errors. Every fallible call returns a status and, on failure, fills the caller's
 * `lks_error`, which may be NULL. Out-parameters are owned by the caller; returned pointers are
 * borrowed. An options struct is all zeros by default, and a NULL pointer to one means the same.
 *
 * NULL: a call that frees or closes accepts it, and so does an array with no items and whatever is
 * described as optional. Any other NULL argument is a mistake that never crashes: a call with a
 * status returns LKS_ERROR_ARGUMENT, a builder leaves that for its query to report, and any other
 * call does nothing and returns zero, false or NULL. A NULL query or filter is what a builder gives
 * when out of memory, so it is reported as LKS_ERROR_MEMORY.
 *
 * Later versions put new members where `reserved` is. Start every struct that you fill in from
 * zeros, as an initialiser does: a call fails if it finds `reserved` in use. */
#ifndef LAKESIFT_STATUS_H
#define LAKESIFT_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LKS_LINKAGE extern "C"
#else
#define LKS_LINKAGE extern
#endif

#if defined(_WIN32) && defined(LKS_BUILDING_DLL)
#define LKS_API LKS_LINKAGE __declspec(dllexport)
#elif defined(_WIN32)
#define LKS_API LKS_LINKAGE
#else
#define LKS_API LKS_LINKAGE __attribute__((visibility("default")))
#endif

#define LKS_VERSION "0.2.0"

/* The compiler warns of a status that is ignored, unless the call is cast to `void`. */
#if defined(__clang__)
#define LKS_MUST_CHECK_ __attribute__((warn_unused_result))
#elif defined(__GNUC__) && __GNUC__ >= 11
#define LKS_MUST_CHECK_ [[__nodiscard__]]
#else
#define LKS_MUST_CHECK_
#endif

/* clang-format off */
#ifdef __GNUC__
__extension__
#endif
typedef enum LKS_MUST_CHECK_ lks_status {
    LKS_OK = 0,
    LKS_ERROR_ARGUMENT,    /* a call was misused, or an option makes no sense */
    LKS_ERROR_QUERY,       /* a syntax error, a type error or an unknown column */
    LKS_ERROR_NOT_FOUND,   /* no such file, folder, version or row */
    LKS_ERROR_EXISTS,      /* the destination is already there */
    LKS_ERROR_DENIED,      /* permissions or credentials */
    LKS_ERROR_CORRUPT,     /* damaged data, or not the format at all */
    LKS_ERROR_UNSUPPORTED, /* valid, but not readable here: encryption, an unknown feature */
    LKS_ERROR_SCHEMA,      /* types that cannot be reconciled, or a value that does not fit */
    LKS_ERROR_OVERFLOW,    /* a computed result does not fit its type */
    LKS_ERROR_LIMIT,       /* input past a documented limit */
    LKS_ERROR_MEMORY,      /* the system refused memory */
    LKS_ERROR_BUDGET,      /* the context's memory budget is too small for the job */
    LKS_ERROR_IO,          /* a read or write failed for good, such as on a full disk */
    LKS_ERROR_UNAVAILABLE, /* a store failed for now; worth retrying */
    LKS_ERROR_CHANGED,     /* a file changed under the query; worth retrying */
    LKS_ERROR_CANCELLED,
    LKS_ERROR_DEADLINE
} lks_status;
/* clang-format on */

enum { LKS_MESSAGE_SIZE = 1024 };

typedef struct lks_error {
    lks_status status;
    char message[LKS_MESSAGE_SIZE]; /* names the file, the column and the cause */
} lks_error;

/* The version of the library that is running, which may be newer than LKS_VERSION. */
LKS_API const char *lks_version(void);

/* A short, stable name such as "not found". */
LKS_API const char *lks_status_name(lks_status status);

/* Whether the same call may succeed later. */
LKS_API bool lks_status_is_retryable(lks_status status);

/* Fills `error` and returns `status`: for callbacks, such as a store's, that report a failure. */
LKS_API lks_status lks_error_set(lks_error *error, lks_status status, const char *message);

/* Frees text or bytes that a call documents as the caller's to free. */
LKS_API void lks_free(void *memory);

#endif
