#include "column/value_text.h"
#include "column/wide.h"
#include "text/reader.h"

static const struct {
    const char *name;
    type_id type;
} type_names[] = {
    {"null", TYPE_NULL},
    {"void", TYPE_NULL},
    {"bool", TYPE_BOOL},
    {"boolean", TYPE_BOOL},
    {"int8", TYPE_INT8},
    {"tinyint", TYPE_INT8},
    {"byte", TYPE_INT8},
    {"int16", TYPE_INT16},
    {"smallint", TYPE_INT16},
    {"short", TYPE_INT16},
    {"int32", TYPE_INT32},
    {"int", TYPE_INT32},
    {"integer", TYPE_INT32},
    {"int64", TYPE_INT64},
    {"bigint", TYPE_INT64},
    {"long", TYPE_INT64},
    {"uint8", TYPE_UINT8},
    {"uint16", TYPE_UINT16},
    {"uint32", TYPE_UINT32},
    {"uint64", TYPE_UINT64},
    {"float16", TYPE_FLOAT16},
    {"float32", TYPE_FLOAT32},
    {"float", TYPE_FLOAT32},
    {"real", TYPE_FLOAT32},
    {"float64", TYPE_FLOAT64},
    {"double", TYPE_FLOAT64},
    {"decimal", TYPE_DECIMAL128},
    {"decimal128", TYPE_DECIMAL128},
    {"numeric", TYPE_DECIMAL128},
    {"decimal256", TYPE_DECIMAL256},
    {"date", TYPE_DATE},
    {"date32", TYPE_DATE},
    {"time", TYPE_TIME64},
    {"timestamp", TYPE_TIMESTAMP},
    {"datetime", TYPE_TIMESTAMP},
    {"timestamp_ntz", TYPE_TIMESTAMP},
    {"timestamptz", TYPE_TIMESTAMP},
    {"duration", TYPE_DURATION},
    {"interval", TYPE_INTERVAL},
    {"string", TYPE_STRING},
    {"str", TYPE_STRING},
    {"utf8", TYPE_STRING},
    {"text", TYPE_STRING},
    {"varchar", TYPE_STRING},
    {"json", TYPE_STRING},
    {"binary", TYPE_BINARY},
    {"bytes", TYPE_BINARY},
    {"blob", TYPE_BINARY},
    {"fixed_binary", TYPE_FIXED_BINARY},
    {"uuid", TYPE_UUID},
};

/* A type's name and what stands between its brackets. */
typedef struct type_words {
    lks_str name, arguments[2];
    size_t count;
} type_words;

static lks_str take_until(text_reader *input, const char *stops)
{
    const char *first = input->at;
    while (input->at < input->end && !strchr(stops, *input->at))
        input->at++;
    return text_rest(text_reader_of((lks_str){first, (size_t)(input->at - first)}));
}

static bool split_type(lks_str text, type_words *words)
{
    text_reader input = text_reader_of(text);
    *words = (type_words){.name = take_until(&input, "([")};
    if (text_take(&input, "([")) {
        do
            words->arguments[words->count++] = take_until(&input, ",)]");
        while (words->count < COUNT_OF(words->arguments) && text_take(&input, ","));
        if (!text_take(&input, ")]"))
            return false;
    }
    return input.at == input.end;
}

static bool read_count(lks_str text, int32_t *count)
{
    text_reader input = text_reader_of(text);
    int64_t number;
    bool valid = text_take_digits(&input, 9, &number) > 0 && input.at == input.end;
    *count = (int32_t)number;
    return valid;
}

static bool read_decimal(field *type, const type_words *words)
{
    if (words->count == 0 || !read_count(words->arguments[0], &type->precision) ||
        (words->count == 2 && !read_count(words->arguments[1], &type->scale)))
        return false;
    if (type->precision > MAX_DECIMAL128_DIGITS)
        type->type = TYPE_DECIMAL256;
    return type->precision >= 1 && type->precision <= MAX_DECIMAL256_DIGITS &&
           type->scale <= type->precision;
}

static bool read_unit(field *type, const type_words *words)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    bool found = words->count == 0;
    type->unit = UNIT_MICRO;
    for (size_t i = 0; !found && i < COUNT_OF(units); i++) {
        found = ascii_equals(words->arguments[0], units[i]);
        type->unit = (time_unit)i;
    }
    if (type->type == TYPE_TIME64 && type->unit <= UNIT_MILLI)
        type->type = TYPE_TIME32;
    return found && (words->count < 2 || type->type == TYPE_TIMESTAMP);
}

static bool read_arguments(field *type, const type_words *words)
{
    switch (type->type) {
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        return read_decimal(type, words);
    case TYPE_TIME64:
    case TYPE_TIMESTAMP:
    case TYPE_DURATION:
        return read_unit(type, words);
    case TYPE_BINARY:
    case TYPE_FIXED_BINARY:
        if (words->count == 0)
            return type->type == TYPE_BINARY;
        type->type = TYPE_FIXED_BINARY;
        return words->count == 1 && read_count(words->arguments[0], &type->byte_width) &&
               type->byte_width > 0;
    default:
        return words->count == 0 || (words->count == 1 && ascii_equals(words->name, "varchar"));
    }
}

static bool read_type(field *type, const type_words *words)
{
    for (size_t i = 0; i < COUNT_OF(type_names); i++) {
        type->type = type_names[i].type;
        if (ascii_equals(words->name, type_names[i].name))
            return read_arguments(type, words);
    }
    return false;
}

lks_status field_parse_type(field *column, lks_str name, arena *memory, lks_error *error)
{
    type_words words;
    field type = {.timezone = NULL};
    if (!split_type(name, &words) || !read_type(&type, &words))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "unknown type \"%.*s\"; use one such as int32, int64, float64, string, bool, "
                    "date, timestamp or decimal(10,2)",
                    (int)MIN(name.size, 100), name.size ? name.data : "");
    if (ascii_equals(words.name, "timestamptz"))
        type.timezone = "UTC";
    if (type.type == TYPE_TIMESTAMP && words.count == 2) {
        type.timezone = arena_copy(memory, words.arguments[1].data, words.arguments[1].size);
        TRY_ALLOC(type.timezone, error);
    }
    column->type = type.type;
    column->is_json = ascii_equals(words.name, "json");
    column->precision = type.precision;
    column->scale = type.scale;
    column->byte_width = type.byte_width;
    column->unit = type.unit;
    column->timezone = type.timezone;
    return LKS_OK;
}
