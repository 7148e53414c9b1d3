#include "table/delta/write/file_statistics.h"

#include "column/value_text.h"
#include "column/wide.h"
#include "expr/function/json_text.h"
#include "table/delta/write/action_columns.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

/* Some readers pass a decimal through a double, and parse only years of four digits. */
enum { EXACT_DIGITS = 15, FIRST_DAY = -719162, LAST_DAY = 2932896 };

typedef enum { GROUP_MIN, GROUP_MAX, GROUP_NULLS } statistics_group;

/* The log holds milliseconds, and not every reader allows for what was cut off. */
static int64_t millis_outwards(const value *bound, bool is_max)
{
    return (int64_t)floor_divide_wide(bound->integer + (is_max ? 999 : 0), 1000);
}

static bool is_safe_bound(const field *column, const value *bound, bool is_max)
{
    if (bound->kind == VALUE_NULL)
        return false;
    if (column->type == TYPE_DECIMAL128)
        return bound->integer < power_of_ten(EXACT_DIGITS) &&
               bound->integer > -power_of_ten(EXACT_DIGITS);
    if (column->type != TYPE_DATE && column->type != TYPE_TIMESTAMP)
        return bound->kind != VALUE_REAL || isfinite(bound->real);
    int64_t day = column->type == TYPE_DATE
                      ? (int64_t)bound->integer
                      : floor_divide(millis_outwards(bound, is_max), DAY_MILLIS);
    return day >= FIRST_DAY && day <= LAST_DAY;
}

static void add_timestamp(text_builder *text, int64_t millis, bool is_instant)
{
    int64_t day = floor_divide(millis, DAY_MILLIS);
    int rest = (int)(millis - day * DAY_MILLIS);
    text_add_string(text, "\"");
    calendar_add_date(text, day);
    text_format(text, "T%02d:%02d:%02d.%03d%s\"", rest / 3600000, rest / 60000 % 60,
                rest / 1000 % 60, rest % 1000, is_instant ? "Z" : "");
}

/* A float is written as the double that it equals, so that it reads back in either type. */
static void add_bound(text_builder *text, const field *column, const value *bound, bool is_max)
{
    bool is_quoted = column->type == TYPE_DATE;
    if (column->type == TYPE_TIMESTAMP) {
        add_timestamp(text, millis_outwards(bound, is_max), column->timezone != NULL);
    } else if (bound->kind == VALUE_BYTES) {
        json_add_string(text, (lks_str){(const char *)bound->bytes.data, bound->bytes.size});
    } else if (bound->kind == VALUE_REAL) {
        json_add_real(text, bound->real);
    } else {
        text_add(text, "\"", is_quoted);
        value_add_text(text, column, bound);
        text_add(text, "\"", is_quoted);
    }
}

/* Whether a list such as "id, who.city, `a b`" names the column or a struct above it. */
static bool is_listed(lks_str list, const column_ref *column)
{
    size_t level = 0;
    bool matches = true;
    for (const char *at = list.data, *end = at + list.size; at < end;) {
        at += strspn(at, " ");
        bool is_quoted = *at == '`';
        at += is_quoted;
        size_t size = strcspn(at, is_quoted ? "`" : "., ");
        const char *name = level < column->depth ? column->path[level]->name : "";
        matches &= size > 0 && strlen(name) == size && strncasecmp(at, name, size) == 0;
        at += size;
        at += strcspn(at, ".,");
        if (*at != '.' && matches)
            return true;
        level = *at == '.' ? level + 1 : 0;
        matches |= *at != '.';
        at++;
    }
    return false;
}

static bool has_entry(const written_file *file, size_t index, const table_settings *settings,
                      statistics_group group)
{
    const written_leaf *leaf = &file->leaves[index];
    const field *column = column_ref_field(&leaf->column);
    bool is_measured =
        settings->measured_columns.data
            ? is_listed(settings->measured_columns, &leaf->column)
            : settings->measured_leaf_count < 0 || index < (size_t)settings->measured_leaf_count;
    if (!is_measured ||
        (leaf->column.depth > 1 && leaf->column.path[leaf->column.depth - 2]->is_variant))
        return false;
    return group == GROUP_NULLS || (type_has_logged_bounds(column->type) &&
                                    is_safe_bound(column, &leaf->known.min, false) &&
                                    is_safe_bound(column, &leaf->known.max, true));
}

/* Closes the structs that `previous` is in and `next` is not, and opens those of `next`. */
static void add_key(text_builder *text, const column_ref *previous, const column_ref *next)
{
    size_t common = 0;
    while (previous && next && previous->path[common] == next->path[common])
        common++;
    for (size_t level = common + 1; previous && level < previous->depth; level++)
        text_add_string(text, "}");
    for (size_t level = common; next && level < next->depth; level++) {
        text_add_string(text, level > common ? "{" : previous ? "," : "");
        json_add_string(text, str_of(field_stored_name(next->path[level])));
        text_add_string(text, ":");
    }
}

void file_statistics_add_json(text_builder *text, const written_file *file,
                              const table_settings *settings)
{
    static const char *const NAMES[] = {"minValues", "maxValues", "nullCount"};
    text_format(text, "{\"numRecords\":%" PRIu64, file->row_count);
    for (statistics_group group = GROUP_MIN; group <= GROUP_NULLS; group++) {
        const column_ref *previous = NULL;
        text_format(text, ",\"%s\":{", NAMES[group]);
        for (size_t i = 0; i < file->leaf_count; i++) {
            const written_leaf *leaf = &file->leaves[i];
            if (!has_entry(file, i, settings, group))
                continue;
            add_key(text, previous, &leaf->column);
            previous = &leaf->column;
            if (group == GROUP_NULLS)
                text_format(text, "%" PRId64, leaf->known.null_count);
            else
                add_bound(text, column_ref_field(previous),
                          group == GROUP_MAX ? &leaf->known.max : &leaf->known.min,
                          group == GROUP_MAX);
        }
        add_key(text, previous, NULL);
        text_add_string(text, "}");
    }
    text_add_string(text, "}");
}
