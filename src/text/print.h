/* Values to text and from it, spelled in one way everywhere. This folder knows nothing of
 * columns: it has the calendar, time zones, UTF-8, JSON, and the printers below.
 *
 * Those are the one set behind casts, messages, lakesift/text.h and the command line. Each
 * writes at `out` and returns the end of its text. For speed it writes whole words, so it may
 * overwrite LKS_FORMAT_SLACK bytes past that end. */
#ifndef LKS_TEXT_PRINT_H
#define LKS_TEXT_PRINT_H

#include "base/util.h"
#include "lakesift/text.h"
#include "text/shortest.h"

/* Enough for any one value, and the slack. */
enum { PRINT_ROOM = sizeof(lks_text) };

extern const uint64_t powers_of_ten[20];

/* They differ in when a float gets an exponent, and in its form: `1e16`, `1e+16` or `1e21`. */
typedef enum { NOTATION_USUAL, NOTATION_SQL, NOTATION_JSON } notation;

/* `shortest` has the digits of `real`. The text always has a point or an exponent, or is `NaN`,
 * `Infinity` or `-Infinity`. */
char *print_real(char *out, double real, real_digits shortest, notation style);

/* A two's complement integer of 16 or 32 bytes, over 10 to the power of `scale`. With a scale below
 * 0 or above 76 it gets an exponent. */
char *print_decimal(char *out, const void *unscaled, size_t width, int scale);

char *print_uuid(char *out, const uint8_t bytes[16]);

/* `2024-03-09`. A year outside 0 to 9999 has a sign. */
char *print_date(char *out, int64_t days);

/* `14:05:09.250`, with as many hours as it takes. A fraction has 0, 3, 6 or 9 digits. */
char *print_clock(char *out, uint64_t seconds, uint32_t nanos);

/* `-PT90.500S`. */
char *print_duration(char *out, int128 nanos);

#endif
