#include "parquet/type_hints.h"

#include "column/names.h"
#include "parquet/arrow_metadata.h"
#include "text/json.h"

#define SPARK_PREFIX "org.apache.spark."

static lks_str text_of(lks_bytes bytes)
{
    return (lks_str){(const char *)bytes.data, bytes.size};
}

static bool is_utc(lks_str zone)
{
    static const char *const names[] = {"UTC",       "GMT",       "UCT",    "Z",
                                        "Zulu",      "GMT0",      "GMT+0",  "GMT-0",
                                        "Universal", "Greenwich", "+00:00", "GMT+00:00"};
    if (str_starts_with(zone, "Etc/"))
        zone = (lks_str){zone.data + strlen("Etc/"), zone.size - strlen("Etc/")};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (str_is(zone, names[i]))
            return true;
    }
    return false;
}

/* Spark always wrote the legacy calendar before 3.0, and for INT96 before 3.1. Later versions do so
 * on request, and then say so. */
static void note_spark_key(lks_str key, lks_str text, time_hints *times)
{
    if (str_is(key, SPARK_PREFIX "version")) {
        bool is_before_3 = str_starts_with(text, "1.") || str_starts_with(text, "2.");
        times->is_from_spark = true;
        times->has_legacy_dates |= is_before_3;
        times->has_legacy_int96 |= is_before_3 || str_starts_with(text, "3.0.");
    }
    times->is_from_spark |= str_is(key, SPARK_PREFIX "sql.parquet.row.metadata");
    times->has_legacy_dates |= str_is(key, SPARK_PREFIX "legacyDateTime");
    times->has_legacy_int96 |= str_is(key, SPARK_PREFIX "legacyINT96");
    times->zone_is_utc |= str_is(key, SPARK_PREFIX "timeZone") && is_utc(text);
}

static bool mentions_timedelta(lks_str text)
{
    for (; text.size > 0; text.data++, text.size--) {
        if (*text.data == 't' && str_starts_with(text, "timedelta64"))
            return true;
    }
    return false;
}

void type_hints_find(const metadata_entry *entries, size_t count, schema_parts *parts)
{
    lks_bytes pandas = {0};
    for (size_t i = 0; i < count; i++) {
        lks_str key = text_of(entries[i].key);
        if (str_is(key, ARROW_SCHEMA_KEY))
            parts->arrow_schema = entries[i].value;
        else if (str_is(key, "pandas"))
            pandas = entries[i].value;
        else if (str_starts_with(key, SPARK_PREFIX))
            note_spark_key(key, text_of(entries[i].value), &parts->times);
    }
    /* It differs from file to file, and would keep them from sharing one schema. */
    if (parts->arrow_schema.size == 0 && mentions_timedelta(text_of(pandas)))
        parts->pandas = pandas;
}

/* Spark leaves timestamps without a zone alone, and stores none of them as INT96. */
static void apply_to_leaf(const time_hints *times, field *column, parquet_leaf *leaf)
{
    stored_calendar legacy = times->zone_is_utc ? CALENDAR_LEGACY : CALENDAR_LEGACY_IN_ZONE;
    if (column->type == TYPE_DATE && times->has_legacy_dates)
        leaf->calendar = CALENDAR_LEGACY;
    if (column->type != TYPE_TIMESTAMP)
        return;
    if (leaf->physical != PHYSICAL_INT96) {
        if (times->has_legacy_dates && column->timezone && column->unit != UNIT_NANO)
            leaf->calendar = legacy;
        return;
    }
    leaf->calendar = times->has_legacy_int96 ? legacy : CALENDAR_GREGORIAN;
    column->unit = times->int96_nanoseconds ? UNIT_NANO : UNIT_MICRO;
    column->timezone = times->is_from_spark ? "UTC" : NULL;
}

static void apply_to_node(const time_hints *times, field *column, const parquet_node *node,
                          parquet_leaf *leaves)
{
    if (!type_is_nested(column->type))
        apply_to_leaf(times, column, &leaves[node->first_leaf]);
    for (size_t i = 0; i < column->child_count; i++)
        apply_to_node(times, &column->children[i], &node->children[i], leaves);
}

/* fastparquet stores a timedelta as a time of day, which may then be negative or days long. */
static lks_status restore_timedeltas(const json *pandas, field *root, arena *scratch,
                                     lks_error *error)
{
    child_index columns = {.parent = root, .memory = scratch};
    for (const json *entry = json_first(json_get(pandas, "columns")); entry; entry = entry->next) {
        lks_str name = json_get_string(entry, "field_name");
        name = name.data ? name : json_get_string(entry, "name");
        if (!name.data || !str_starts_with(json_get_string(entry, "numpy_type"), "timedelta64"))
            continue;
        child_search wanted = {.name = arena_copy(scratch, name.data, name.size)};
        TRY_ALLOC(wanted.name, error);
        size_t place = child_index_first(&columns, wanted);
        if (place != NO_CHILD && root->children[place].type == TYPE_TIME64)
            root->children[place].type = TYPE_DURATION;
    }
    return LKS_OK;
}

/* Text that is not JSON says nothing. */
static lks_status apply_pandas(lks_bytes text, field *root, lks_error *error)
{
    json_reader reader = {0};
    arena scratch = {0};
    const json *pandas;
    lks_status status = json_parse(&reader, text_of(text), NULL, &pandas, NULL);
    if (status == LKS_OK)
        status = restore_timedeltas(pandas, root, &scratch, NULL);
    arena_free(&scratch);
    json_reader_free(&reader);
    return status == LKS_ERROR_MEMORY ? FAIL_MEMORY(error) : LKS_OK;
}

lks_status type_hints_apply(const schema_parts *parts, parquet_schema *schema, lks_error *error)
{
    const time_hints *times = &parts->times;
    if (times->is_from_spark || times->has_legacy_dates || times->has_legacy_int96 ||
        times->int96_nanoseconds)
        apply_to_node(times, &schema->root, &schema->tree, schema->leaves);
    return parts->pandas.size > 0 ? apply_pandas(parts->pandas, &schema->root, error) : LKS_OK;
}
