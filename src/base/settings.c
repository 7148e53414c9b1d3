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

lks_status lks_parse_size(const char *text, uint64_t *bytes, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(bytes, error);
    enum { MAX_DIGITS = 20 };
    const char *next = text + strspn(text, " \t");
    uint128 number = 0, divisor = 1;
    size_t digits = 0;
    for (bool in_fraction = false; digits < MAX_DIGITS; next++) {
        if (*next == '.' && !in_fraction) {
            in_fraction = true;
        } else if (*next >= '0' && *next <= '9') {
            number = number * 10 + (unsigned)(*next - '0');
            divisor *= in_fraction ? 10 : 1;
            digits++;
        } else {
            break;
        }
    }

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
