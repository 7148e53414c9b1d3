#include "support/check.h"

#include <string.h>

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (text && strstr(text, words))
        return;
    print_error("\"%s\" is not in: %s\n", words, text ? text : "(null)");
    _fail(file, line);
}

void check_status(lks_status actual, lks_status expected, const char *words, const lks_error *error,
                  const char *file, int line)
{
    if (actual != expected) {
        print_error("expected \"%s\" but got \"%s\": %s\n", lks_status_name(expected),
                    lks_status_name(actual), actual == LKS_OK ? "" : error->message);
        _fail(file, line);
    }
    if (expected != LKS_OK)
        check_contains(error->message, words, file, line);
}
