#include "table/delta/write/settings.h"

#include "lakesift/settings.h"
#include "table/delta/definition.h"

#include <inttypes.h>
#include <strings.h>

enum { NEWEST_WRITER_VERSION = 7, USUAL_INTERVAL = 100, USUAL_MEASURED_LEAVES = 32 };

/* Some of these are honoured by refusing the writes that would need them, where they are in use. */
static const char *const WRITER_FEATURES[] = {
    "allowColumnDefaults", "appendOnly",           "changeDataFeed",
    "checkConstraints",    "columnMapping",        "deletionVectors",
    "domainMetadata",      "generatedColumns",     "identityColumns",
    "inCommitTimestamp",   "invariants",           "timestampNtz",
    "typeWidening",        "typeWidening-preview", "v2Checkpoint",
    "vacuumProtocolCheck", "variantShredding",     "variantShredding-preview",
    "variantType",         "variantType-preview"};

static lks_status check_protocol(const json *protocol, lks_error *error)
{
    int64_t version = 0;
    if (!json_to_integer(json_get(protocol, "minWriterVersion"), &version))
        return FAIL(error, LKS_ERROR_CORRUPT, "the log's protocol has no writer version");
    if (version > NEWEST_WRITER_VERSION)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the table needs writer version %" PRId64 ", and lakesift writes up to %d",
                    version, NEWEST_WRITER_VERSION);
    for (const json *feature = json_first(json_get(protocol, "writerFeatures")); feature;
         feature = feature->next) {
        bool is_known = false;
        for (size_t i = 0; i < COUNT_OF(WRITER_FEATURES); i++)
            is_known |= str_is(feature->text, WRITER_FEATURES[i]);
        if (!is_known)
            return FAIL(error, LKS_ERROR_UNSUPPORTED,
                        "the table needs the writer feature \"%.*s\", which lakesift lacks",
                        STR_SHOWN(feature->text));
    }
    return LKS_OK;
}

static bool is_word(lks_str text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static bool read_flag(const json *properties, const char *key, bool usual)
{
    lks_str text = json_get_string(properties, key);
    return is_word(text, "true") || (usual && !is_word(text, "false"));
}

static int64_t read_number(lks_str text, int64_t usual)
{
    int64_t number = usual;
    if (text.size > 0)
        json_to_integer(&(json){JSON_NUMBER, .text = text}, &number);
    return number;
}

static int64_t read_span(lks_str text, int64_t usual)
{
    char copy[128] = "";
    uint64_t millis;
    if (!text.data)
        return usual;
    memcpy(copy, text.data, text.size < sizeof copy ? text.size : 0);
    const char *start = copy + strspn(copy, " ");
    start += strncasecmp(start, "interval", strlen("interval")) == 0 ? strlen("interval") : 0;
    return lks_parse_span(start, &millis, NULL) == LKS_OK ? (int64_t)millis : -1;
}

static const char *read_compression(lks_str name)
{
    static const char *const KNOWN[] = {"zstd",    "snappy", "gzip",
                                        "lz4_raw", "none",   "uncompressed"};
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        if (is_word(name, KNOWN[i]))
            return KNOWN[i];
    }
    return NULL;
}

lks_status settings_read(const json *protocol, const json *metadata, table_settings *settings,
                         lks_error *error)
{
    TRY(check_protocol(protocol, error));
    const json *features = json_get(protocol, "writerFeatures");
    const json *all = json_get(metadata, "configuration");
    int64_t interval = read_number(json_get_string(all, "delta.checkpointInterval"), 0);
    *settings = (table_settings){
        .is_append_only = read_flag(all, "delta.appendOnly", false),
        .has_change_feed = read_flag(all, "delta.enableChangeDataFeed", false),
        .stamps_commits = features_have(features, "inCommitTimestamp") &&
                          read_flag(all, "delta.enableInCommitTimestamps", false),
        .is_serializable = is_word(json_get_string(all, "delta.isolationLevel"), "Serializable"),
        .has_v2_checkpoints = features_have(features, "v2Checkpoint"),
        .has_json_statistics = read_flag(all, "delta.checkpoint.writeStatsAsJson", true),
        .has_typed_statistics = read_flag(all, "delta.checkpoint.writeStatsAsStruct", false),
        .cleans_log = read_flag(all, "delta.enableExpiredLogCleanup", true),
        .checkpoint_interval = interval > 0 ? MIN(interval, INT32_MAX) : USUAL_INTERVAL,
        .measured_leaf_count = read_number(json_get_string(all, "delta.dataSkippingNumIndexedCols"),
                                           USUAL_MEASURED_LEAVES),
        .measured_columns = json_get_string(all, "delta.dataSkippingStatsColumns"),
        .file_retention = read_span(json_get_string(all, FILE_RETENTION), USUAL_FILE_RETENTION),
        .log_retention = read_span(json_get_string(all, LOG_RETENTION), 30 * DAY_MILLIS),
        .compression = read_compression(json_get_string(all, "delta.parquet.compression.codec"))};
    /* A file with a deletion vector must keep its count of rows in one form or the other. */
    settings->has_json_statistics |= !settings->has_typed_statistics;
    return LKS_OK;
}

static bool is_flag(lks_str text)
{
    return str_is(text, "true") || str_is(text, "false");
}

static bool is_positive(lks_str text)
{
    int64_t number = read_number(text, 0);
    return number > 0 && number <= INT32_MAX;
}

static bool is_count(lks_str text)
{
    return is_positive(text) || str_is(text, "0") || str_is(text, "-1");
}

/* Spark and deltalake both read this one spelling. */
static bool is_interval(lks_str text)
{
    static const char *const UNITS[] = {"second", "minute", "hour", "day", "week"};
    const char *number = text_after(text.data, "interval ");
    size_t digits = number ? strspn(number, "0123456789") : 0;
    for (size_t i = 0; digits > 0 && number[digits] == ' ' && i < COUNT_OF(UNITS); i++) {
        const char *rest = text_after(number + digits + 1, UNITS[i]);
        if (rest && (!*rest || strcmp(rest, "s") == 0))
            return read_span(text, -1) >= 0;
    }
    return false;
}

static bool is_codec(lks_str text)
{
    return read_compression(text) != NULL;
}

lks_status settings_check_property(lks_key_value property, lks_error *error)
{
    /* These need no more than the protocol of a new table. */
    static const struct {
        const char *key, *example;
        bool (*accepts)(lks_str text);
    } KNOWN[] = {{"delta.appendOnly", "true", is_flag},
                 {"delta.checkpointInterval", "100", is_positive},
                 {"delta.dataSkippingNumIndexedCols", "32", is_count},
                 {"delta.dataSkippingStatsColumns", NULL, NULL},
                 {FILE_RETENTION, "interval 7 days", is_interval},
                 {"delta.enableExpiredLogCleanup", "true", is_flag},
                 {LOG_RETENTION, "interval 30 days", is_interval},
                 {"delta.parquet.compression.codec", "snappy", is_codec}};
    if (!property.key || !property.value)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a table property's key or value is NULL");
    if (strncasecmp(property.key, "delta.", strlen("delta.")) != 0)
        return LKS_OK;
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        if (strcasecmp(property.key, KNOWN[i].key) != 0)
            continue;
        if (strcmp(property.key, KNOWN[i].key) != 0)
            return FAIL(error, LKS_ERROR_ARGUMENT, "the table property %s is spelled %s",
                        property.key, KNOWN[i].key);
        if (!KNOWN[i].accepts || KNOWN[i].accepts(str_of(property.value)))
            return LKS_OK;
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the table property %s needs a value such as \"%s\", not \"%.100s\"",
                    property.key, KNOWN[i].example, property.value);
    }
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "lakesift cannot give a new table the property %.100s; make the table with Spark "
                "or deltalake, and then write to it",
                property.key);
}
