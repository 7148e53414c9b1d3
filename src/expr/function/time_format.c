/* strftime. Names are English, whatever the locale. */
#include "expr/function/time_format.h"

enum { MAX_FORMAT_SIZE = 1000, MAX_PIECE_TEXT = MAX_ZONE_NAME };

static const char *expansion_of(char letter)
{
    return letter == 'c'                    ? "%Y-%m-%d %H:%M:%S"
           : letter == 'x'                  ? "%Y-%m-%d"
           : letter == 'X' || letter == 'T' ? "%H:%M:%S"
                                            : NULL;
}

/* Returns false if there is no such specifier. */
static bool describe_specifier(format_piece *piece)
{
    static const char *const by_digits[] = {"aAbBpzZ", "uw", "dmyHIMSUVW", "gj", "GY",
                                            "",        "f",  "",           "",   "n"};
    if (!piece->letter || (!piece->is_padded && !strchr("dmyHIMSj", piece->letter)))
        return false;
    while (piece->digits < COUNT_OF(by_digits) && !strchr(by_digits[piece->digits], piece->letter))
        piece->digits++;
    return piece->digits < COUNT_OF(by_digits);
}

static lks_status add_pieces(binder *self, lks_str text, time_format *format)
{
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        format_piece piece = {.byte = *at};
        if (*at == '%' && (++at == end || *at != '%')) {
            piece.is_padded = at == end || *at != '-';
            at += !piece.is_padded;
            piece.letter = (char)(at == end ? '\0' : *at == 'h' ? 'b' : *at);
            const char *parts = piece.is_padded ? expansion_of(piece.letter) : NULL;
            if (parts) {
                TRY(add_pieces(self, (lks_str){parts, strlen(parts)}, format));
                continue;
            }
            if (!describe_specifier(&piece))
                return FAIL(self->error, LKS_ERROR_QUERY,
                            "a format has no specifier %%%s%.*s; write %%%% for a percent sign",
                            piece.is_padded ? "" : "-", ascii_is_letter(piece.letter), at);
        }
        TRY_PUSH(self->memory, format->pieces, format->count, piece, self->error);
    }
    return LKS_OK;
}

lks_status resolve_format(call_binding *call)
{
    binder *self = call->binder;
    lks_bytes text = call->arguments[1]->constant.bytes;
    if (text.size == 0 || text.size > MAX_FORMAT_SIZE)
        return FAIL(self->error, text.size ? LKS_ERROR_LIMIT : LKS_ERROR_QUERY,
                    "a format has from 1 to %d bytes", MAX_FORMAT_SIZE);
    time_format *format = ARENA_NEW(self->memory, time_format, 1);
    TRY_ALLOC(call->prepared = format, self->error);
    if (call->arguments[0]->type->timezone)
        format->zone = self->options->clock.zone ? self->options->clock.zone : time_zone_utc();
    return add_pieces(self, (lks_str){(const char *)text.data, text.size}, format);
}

typedef struct shown_time {
    moment local;
    civil_date date;
    int32_t offset;
    const char *zone_name;
} shown_time;

static int64_t day_of_year(int64_t days, int64_t year)
{
    return days - days_from_civil((civil_date){year, 1, 1}) + 1;
}

static int64_t number_of_week(char letter, const shown_time *when)
{
    int64_t days = when->local.days;
    int64_t weekday = iso_day(days);
    if (letter == 'U' || letter == 'W')
        return (day_of_year(days, when->date.year) + 6 -
                (letter == 'U' ? weekday % 7 : weekday - 1)) /
               7;
    int64_t thursday = days + 4 - weekday;
    int64_t year = civil_from_days(thursday).year;
    return letter == 'G' ? year : (day_of_year(thursday, year) + 6) / 7;
}

static int64_t number_of(char letter, const shown_time *when)
{
    int64_t seconds = when->local.nanos / NANOS_PER_SECOND;
    int64_t fraction = when->local.nanos % NANOS_PER_SECOND;
    switch (letter) {
    case 'Y':
        return when->date.year;
    case 'y':
        return (when->date.year < 0 ? -when->date.year : when->date.year) % 100;
    case 'm':
        return when->date.month;
    case 'd':
        return when->date.day;
    case 'j':
        return day_of_year(when->local.days, when->date.year);
    case 'u':
    case 'w':
        return iso_day(when->local.days) % (letter == 'w' ? 7 : 8);
    case 'H':
        return seconds / 3600;
    case 'I':
        return (seconds / 3600 + 11) % 12 + 1;
    case 'M':
        return seconds / 60 % 60;
    case 'S':
        return seconds % 60;
    case 'g':
        return fraction / 1000000;
    case 'f':
        return fraction / 1000;
    case 'n':
        return fraction;
    default:
        return number_of_week(letter, when);
    }
}

/* As in DuckDB, a year before 0 is not padded. */
static char *write_number(char *out, int64_t number, int least_digits)
{
    if (number < 0) {
        *out = '-';
        return write_number(out + 1, -number, 1);
    }
    int digits = 1;
    for (int64_t limit = 10; number >= limit; limit *= 10)
        digits++;
    digits = MAX(digits, least_digits);
    for (int i = digits; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + digits;
}

static char *write_word(char *out, char letter, const shown_time *when)
{
    if (letter == 'z')
        return write_zone_offset(out, when->offset);
    const char *word = letter == 'Z'   ? when->zone_name
                       : letter == 'p' ? (when->local.nanos < NANOS_PER_DAY / 2 ? "AM" : "PM")
                       : ascii_lower(letter) == 'a' ? day_names[iso_day(when->local.days) % 7]
                                                    : month_names[when->date.month - 1];
    size_t most = letter == 'a' || letter == 'b' ? 3 : MAX_PIECE_TEXT;
    for (size_t i = 0; i < most && word[i]; i++)
        *out++ = word[i];
    return out;
}

static lks_status format_time(kernel_call *call, size_t row)
{
    const time_format *format = call->node->prepared;
    shown_time when = {moment_at(call, 0, row),
                       .zone_name = format->zone ? time_zone_name(format->zone) : ""};
    if (format->zone && format->zone != time_zone_utc()) {
        int64_t offset = time_zone_offset_nanos(format->zone, moment_nanos(when.local), false);
        moment moved = moment_in_units(when.local.nanos + offset, 1);
        when.local = (moment){when.local.days + moved.days, moved.nanos};
        when.offset = (int32_t)(offset / NANOS_PER_SECOND);
    }
    when.date = civil_from_days(when.local.days);
    TRY(reserve_text(call, format->count * MAX_PIECE_TEXT));
    char *start = (char *)text_end(call);
    char *out = start;
    for (const format_piece *piece = format->pieces, *end = piece + format->count; piece < end;
         piece++) {
        if (!piece->letter)
            *out++ = piece->byte;
        else if (piece->digits == 0)
            out = write_word(out, piece->letter, &when);
        else
            out = write_number(out, number_of(piece->letter, &when),
                               piece->is_padded ? piece->digits : 1);
    }
    call->used += (size_t)(out - start);
    return LKS_OK;
}

static lks_status resolve_format_first(call_binding *call)
{
    const bound_expression *swapped[] = {call->arguments[1], call->arguments[0]};
    return bind_call(call->binder, "strftime", swapped, 2, &call->replacement);
}

const function time_format_functions[] = {
    {"strftime", "tc", TYPE_STRING, .each_row = format_time, .resolve = resolve_format,
     .takes_instants = true},
    {"strftime", "ct", TYPE_STRING, .resolve = resolve_format_first, .takes_instants = true},
    {"strptime", "sc", TYPE_TIMESTAMP, false, parse_time, .resolve = resolve_parsing,
     .may_fail = true},
    {"try_strptime", "sc", TYPE_TIMESTAMP, true, parse_time, .resolve = resolve_parsing,
     .may_fail = true},
    {0}};
