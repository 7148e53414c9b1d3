/* cmocka, and assertions on statuses. Both macros use an `lks_error error` that is in scope. */
#ifndef LKS_TESTS_CHECK_H
#define LKS_TESTS_CHECK_H

#include "lakesift/status.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CHECK_OK(call) check_status((call), LKS_OK, "", &error, __FILE__, __LINE__)

/* The call gives `status`, with `words` somewhere in its message. */
#define CHECK_FAILS(call, status, words) \
    check_status((call), (status), (words), &error, __FILE__, __LINE__)

#define CHECK_CONTAINS(text, words) check_contains((text), (words), __FILE__, __LINE__)

void check_status(lks_status actual, lks_status expected, const char *words, const lks_error *error,
                  const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

#endif
