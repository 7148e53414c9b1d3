#include "lakesift/settings.h"

#include "base/error.h"
#include "base/util.h"

_Static_assert((int)LKS_STAGE_COUNT <= LKS_MAX_STAGES, "more stages need a new soname");

static const char *const stage_keys[LKS_STAGE_COUNT] = {
    [LKS_STAGE_PARTITIONS] = "partitions",       [LKS_STAGE_FILE_STATISTICS] = "file_statistics",
    [LKS_STAGE_VALUE_INDEX] = "value_index",     [LKS_STAGE_STATISTICS] = "statistics",
    [LKS_STAGE_BLOOM_FILTERS] = "bloom_filters", [LKS_STAGE_PAGE_INDEX] = "page_index",
    [LKS_STAGE_DICTIONARIES] = "dictionaries",   [LKS_STAGE_LATE_MATERIALIZE] = "late_materialize",
};

/* Whether `text` has the letters of the lower-case `word`, whatever stands between them. */
static bool spells(const char *text, const char *word)
{
    for (;; text++, word++) {
        text += strspn(text, " \t-_");
        word += strspn(word, "_");
        int letter = *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;
        if (letter != *word || letter == '\0')
            return letter == *word;
    }
}

/* The bytes in one `unit`, or 0 if it is none. */
static uint64_t unit_size(const char *unit)
{
    if (spells(unit, "") || spells(unit, "b") || spells(unit, "bytes"))
        return 1;

    uint64_t decimal = 1, binary = 1;
    for (const char *prefix = "kmgt"; *prefix; prefix++) {
        decimal *= 1000;
        binary *= 1024;
        if (spells(unit, (char[]){*prefix, 'b', 0}))
            return decimal;
        if (spells(unit, (char[]){*prefix, 0}) || spells(unit, (char[]){*prefix, 'i', 0}) ||
            spells(unit, (char[]){*prefix, 'i', 'b', 0}))
            return binary;
    }
    return 0;
}

/* Takes a number that may have a fraction, and returns how many digits it has. */
static size_t take_number(const char **text, uint128 *number, uint128 *divisor)
{
    enum { MAX_DIGITS = 20 };
    const char *next = *text + strspn(*text, " \t");
    size_t digits = 0;
    *number = 0;
    *divisor = 1;
    for (bool in_fraction = false; digits < MAX_DIGITS; next++) {
        if (*next == '.' && !in_fraction) {
            in_fraction = true;
        } else if (*next >= '0' && *next <= '9') {
            *number = *number * 10 + (unsigned)(*next - '0');
            *divisor *= in_fraction ? 10 : 1;
            digits++;
        } else {
            break;
        }
    }
    *text = next;
    return digits;
}

/* The milliseconds in the unit at `*text`, which it takes, or 0 if that is none. */
static uint64_t take_time_unit(const char **text)
{
    static const struct {
        const char *spellings[5];
        uint64_t millis;
    } units[] = {{{"ms", "millisecond", "milliseconds"}, 1},
                 {{"s", "sec", "secs", "second", "seconds"}, 1000},
                 {{"min", "mins", "minute", "minutes"}, 60000},
                 {{"h", "hr", "hrs", "hour", "hours"}, 3600000},
                 {{"d", "day", "days"}, 86400000},
                 {{"w", "week", "weeks"}, 604800000}};
    char word[32] = "";
    size_t size = MIN(strcspn(*text, "0123456789"), sizeof word - 1);
    memcpy(word, *text, size);
    *text += size;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (size_t j = 0; j < COUNT_OF(units->spellings) && units[i].spellings[j]; j++) {
            if (spells(word, units[i].spellings[j]))
                return units[i].millis;
        }
    }
    return 0;
}

lks_status lks_parse_span(const char *text, uint64_t *milliseconds, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(milliseconds, error);
    const uint128 longest = (uint128)1000 * 366 * 86400000;
    uint128 total = 0, number, divisor;
    const char *next = text;
    do {
        size_t digits = take_number(&next, &number, &divisor);
        bool is_bare_zero = number == 0 && spells(next, "");
        uint64_t unit = take_time_unit(&next);
        total += number * unit / divisor;
        if (digits == 0 || (unit == 0 && !is_bare_zero) || total > longest)
            return FAIL(error, LKS_ERROR_ARGUMENT,
                        "\"%.100s\" is not a span of time; write one such as \"7 days\", 12h or "
                        "30min",
                        text);
    } while (*next);
    *milliseconds = (uint64_t)total;
    return LKS_OK;
}

lks_status lks_parse_size(const char *text, uint64_t *bytes, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(bytes, error);
    const char *next = text;
    uint128 number, divisor;
    take_number(&next, &number, &divisor);
    uint128 size = number * unit_size(next) / divisor;
    if (size == 0 || size > INT64_MAX)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "\"%.100s\" is not a size; write one such as 500MB or 1.5GiB", text);
    *bytes = (uint64_t)size;
    return LKS_OK;
}

const char *lks_stage_key(lks_stage stage)
{
    return (size_t)stage < LKS_STAGE_COUNT ? stage_keys[stage] : NULL;
}

lks_status lks_parse_stage(const char *text, lks_stage *stage, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(stage, error);
    for (size_t index = 0; index < LKS_STAGE_COUNT; index++) {
        if (spells(text, stage_keys[index])) {
            *stage = (lks_stage)index;
            return LKS_OK;
        }
    }
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "no stage \"%.100s\"; there are partitions, file_statistics, value_index, "
                "statistics, bloom_filters, page_index, dictionaries and late_materialize",
                text);
}
