#include "output.h"

#include "print/visible.h"
#include "progress.h"
#include "terminal.h"

#include <errno.h>
#include <stdarg.h>

void describe_failure(lks_error *error, lks_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

static lks_status write_exactly(const char *data, size_t size, lks_error *error)
{
    int cause = terminal_write(STANDARD_OUTPUT, data, size);
    if (cause == EPIPE)
        return FAIL(error, LKS_ERROR_CANCELLED, "the output was closed");
    if (cause != 0)
        return FAIL(error, LKS_ERROR_IO, "cannot write the output: %s", strerror(cause));
    return LKS_OK;
}

static lks_status write_visibly(const char *data, size_t size, lks_error *error)
{
    char *shown = malloc(size * VISIBLE_GROWTH + 1);
    if (!shown)
        return FAIL_MEMORY(error);
    char *end = put_visible_lines(shown, data, size);
    lks_status status = write_exactly(shown, (size_t)(end - shown), error);
    free(shown);
    return status;
}

lks_status output_write(const char *data, size_t size, lks_error *error)
{
    /* What goes into a pipe may come out on the terminal, in the middle of the bar. */
    channel_kind kind = terminal_kind(STANDARD_OUTPUT);
    if (kind != CHANNEL_FILE)
        progress_stop();
    return kind == CHANNEL_TERMINAL ? write_visibly(data, size, error)
                                    : write_exactly(data, size, error);
}

lks_status output_text(const char *text, lks_error *error)
{
    return output_write(text, strlen(text), error);
}

lks_status output_prose(const char *text, lks_error *error)
{
    progress_stop();
    return write_visibly(text, strlen(text), error);
}

lks_status output_format_text(lks_error *error, const char *format, ...)
{
    char text[2 * LKS_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return output_text(text, error);
}

void note(const char *format, ...)
{
    char text[2 * LKS_MESSAGE_SIZE], shown[sizeof text * VISIBLE_GROWTH];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char *end = put_visible_lines(shown, text, strlen(text));
    *end++ = '\n';
    progress_erase();
    (void)terminal_write(STANDARD_ERROR, shown, (size_t)(end - shown));
}

figure count_figure(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    figure result = {0};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits[from];
    }
    return result;
}

figure size_figure(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    figure result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, amount, units[unit]);
    return result;
}

void note_warning(void *unused, const char *text)
{
    (void)unused;
    note("lakesift: warning: %s", text);
}
