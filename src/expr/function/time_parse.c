/* strptime. A text is first read into a number for each letter of the format, and those are then
 * put together. What the format leaves out is taken from the start of 1900. */
#include "expr/function/time_format.h"

enum { ABSENT = -1 };

typedef struct parsed_time {
    int32_t numbers['z' - 'A' + 1];
    int32_t offset;
    const time_zone *zone;
} parsed_time;

static void note(parsed_time *found, char letter, int64_t number)
{
    found->numbers[letter - 'A'] = (int32_t)number + 1;
}

static int64_t noted(const parsed_time *found, char letter, int64_t otherwise)
{
    int32_t kept = found->numbers[letter - 'A'];
    return kept ? kept - 1 : otherwise;
}

static bool has(const parsed_time *found, char letter)
{
    return noted(found, letter, ABSENT) != ABSENT;
}

static bool take_number(text_reader *input, const format_piece *piece, parsed_time *found)
{
    static const struct {
        int least, most;
    } ranges[128] = {['d'] = {1, 31}, ['m'] = {1, 12}, ['H'] = {0, 23}, ['I'] = {1, 12},
                     ['M'] = {0, 59}, ['S'] = {0, 59}, ['U'] = {0, 53}, ['W'] = {0, 53},
                     ['V'] = {1, 53}, ['u'] = {1, 7},  ['w'] = {0, 6},  ['j'] = {1, 366}};
    char letter = piece->letter;
    int64_t number;
    int digits = text_take_digits(input, piece->digits, &number);
    if (digits == 0 || number < ranges[(uint8_t)letter].least ||
        (ranges[(uint8_t)letter].most && number > ranges[(uint8_t)letter].most))
        return false;
    if (letter == 'g' || letter == 'f' || letter == 'n') {
        for (; digits < 9; digits++)
            number *= 10;
        note(found, 'n', number);
    } else if (letter == 'y') {
        note(found, 'Y', number + (number < 69 ? 2000 : 1900));
    } else {
        note(found, (char)(letter == 'I' ? 'H' : letter == 'u' ? 'w' : letter), number);
    }
    return true;
}

/* Returns which of `names` comes next, or of their first three letters, or ABSENT. */
static int take_name(text_reader *input, const char *const *names, int count, bool is_short)
{
    for (int i = 0; i < count; i++) {
        size_t size = is_short ? 3 : strlen(names[i]);
        size_t same = 0;
        while (same < MIN(size, text_rest(*input).size) &&
               ascii_lower(input->at[same]) == ascii_lower(names[i][same]))
            same++;
        if (same == size) {
            input->at += size;
            return i;
        }
    }
    return ABSENT;
}

static bool take_offset(text_reader *input, int32_t *seconds)
{
    char sign = text_take(input, "+-Z");
    int64_t parts[3] = {0};
    if (sign != 'Z' && (!sign || text_take_digits(input, 2, &parts[0]) != 2))
        return false;
    for (int i = 1; sign != 'Z' && i < 3; i++) {
        text_reader ahead = *input;
        int64_t number;
        text_take(&ahead, ":");
        if (text_take_digits(&ahead, 2, &number) != 2)
            break;
        parts[i] = number;
        *input = ahead;
    }
    *seconds = (int32_t)((parts[0] * 60 + parts[1]) * 60 + parts[2]) * (sign == '-' ? -1 : 1);
    return parts[0] < 24 && parts[1] < 60 && parts[2] < 60;
}

/* An unknown name is text that does not fit; other failures are left in `*status`. */
static bool take_zone_name(text_reader *input, parsed_time *found, lks_status *status,
                           lks_error *error)
{
    const char *first = input->at;
    while (text_take_letters(input).size > 0 || text_take(input, "0123456789/_+-"))
        continue;
    lks_error cause;
    lks_status outcome =
        time_zone_find((lks_str){first, (size_t)(input->at - first)}, &found->zone, &cause);
    if (outcome != LKS_OK && outcome != LKS_ERROR_QUERY)
        *status = error_copy(error, &cause);
    return outcome == LKS_OK;
}

static bool take_piece(text_reader *input, const format_piece *piece, parsed_time *found)
{
    static const char *const halves[] = {"AM", "PM"};
    int index;
    switch (piece->letter) {
    case '\0':
        return input->at < input->end && *input->at++ == piece->byte;
    case 'z':
        note(found, 'z', 0);
        return take_offset(input, &found->offset);
    case 'a':
    case 'A':
        return take_name(input, day_names, 7, piece->letter == 'a') != ABSENT;
    case 'b':
    case 'B':
        index = take_name(input, month_names, 12, piece->letter == 'b');
        note(found, 'm', index + 1);
        return index != ABSENT;
    case 'p':
        note(found, 'p', take_name(input, halves, 2, false));
        return has(found, 'p');
    default:
        return take_number(input, piece, found);
    }
}

static bool is_space(const format_piece *piece)
{
    return !piece->letter && ascii_is_space(piece->byte);
}

/* Spaces in the format stand for one or more, and for any number at either end of the text. */
static bool take_text(lks_str text, const time_format *format, parsed_time *found,
                      lks_status *status, lks_error *error)
{
    text_reader input = text_reader_of(text);
    const char *start = input.at;
    for (size_t i = 0; i < format->count; i++) {
        const format_piece *piece = &format->pieces[i];
        if (is_space(piece)) {
            const char *before = input.at;
            text_skip_spaces(&input);
            if (input.at == before && before != start && before != input.end &&
                !is_space(piece - 1))
                return false;
        } else if (piece->letter == 'Z' ? !take_zone_name(&input, found, status, error)
                                        : !take_piece(&input, piece, found)) {
            return false;
        }
    }
    return input.at == input.end;
}

static bool find_day_by_iso_week(const parsed_time *found, int64_t *days)
{
    int64_t year = noted(found, 'G', 1900);
    int64_t fourth = days_from_civil((civil_date){year, 1, 4});
    int64_t monday = fourth + 1 - iso_day(fourth) + 7 * (noted(found, 'V', 1) - 1);
    *days = monday + (noted(found, 'w', 1) + 6) % 7;
    return !has(found, 'Y') && civil_from_days(monday + 3).year == year;
}

/* Week 1 starts on the year's first Sunday for %U, and on its first Monday for %W. */
static int64_t day_by_week(const parsed_time *found, int64_t new_year)
{
    int64_t first_weekday = has(found, 'W');
    int64_t first = new_year + (first_weekday + 7 - iso_day(new_year)) % 7;
    return first + 7 * (noted(found, first_weekday ? 'W' : 'U', 0) - 1) +
           (noted(found, 'w', first_weekday) + 7 - first_weekday) % 7;
}

static bool find_day(const parsed_time *found, int64_t *days)
{
    int64_t year = noted(found, 'Y', noted(found, 'G', 1900));
    int64_t month = 12 * year + noted(found, 'm', 1) - 1;
    bool has_date = has(found, 'm') || has(found, 'd');
    *days = first_day_of_month(month);
    if (!has_date && (has(found, 'V') || (has(found, 'G') && !has(found, 'Y'))))
        return find_day_by_iso_week(found, days);
    if (!has_date && has(found, 'j')) {
        *days += noted(found, 'j', 1) - 1;
        return *days < first_day_of_month(month + 12);
    }
    if (!has_date && (has(found, 'U') || has(found, 'W'))) {
        *days = day_by_week(found, *days);
        return true;
    }
    *days += noted(found, 'd', 1) - 1;
    return noted(found, 'd', 1) <= 28 || *days < first_day_of_month(month + 1);
}

lks_status parse_time(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    lks_status status = LKS_OK;
    parsed_time found = {0};
    moment when;
    if (!take_text((lks_str){(const char *)text.data, text.size}, call->node->prepared, &found,
                   &status, call->error)) {
        TRY(status);
        return fail_row(call, row, LKS_ERROR_QUERY,
                        "the text does not fit the format; try_strptime would give null");
    }
    int64_t hour = noted(&found, 'H', 0);
    if (!find_day(&found, &when.days) || (has(&found, 'p') && hour > 12))
        return fail_row(call, row, LKS_ERROR_QUERY, "there is no such date or time");
    hour = has(&found, 'p') ? hour % 12 + 12 * noted(&found, 'p', 0) : hour;
    int64_t seconds = (hour * 60 + noted(&found, 'M', 0)) * 60 + noted(&found, 'S', 0);
    when.nanos = (seconds - found.offset) * NANOS_PER_SECOND + noted(&found, 'n', 0);
    int128 nanos = moment_nanos(when);
    if (found.zone && !has(&found, 'z'))
        nanos -= time_zone_offset_nanos(found.zone, nanos, true);
    return give_moment(call, row, nanos);
}

/* The setting says whether it is try_strptime. */
lks_status resolve_parsing(call_binding *call)
{
    TRY(resolve_format(call));
    const time_format *format = call->prepared;
    call->is_try = call->setting;
    for (size_t i = 0; i < format->count; i++) {
        char letter = format->pieces[i].letter;
        if (letter == 'n')
            call->type.unit = UNIT_NANO;
        if (letter == 'z' || letter == 'Z')
            call->type.timezone = "UTC";
    }
    return LKS_OK;
}
