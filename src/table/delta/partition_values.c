#include "table/delta/partition_values.h"

#include "column/value_text.h"

/* Each piece is its size, its bytes and a NUL. */
static void add_piece(text_builder *text, lks_str piece)
{
    uint32_t size = (uint32_t)MIN(piece.size, UINT32_MAX);
    text_add(text, &size, sizeof size);
    if (size > 0)
        text_add(text, piece.data, size);
    text_add(text, "", 1);
}

static lks_str take_piece(lks_str *rest)
{
    lks_str piece = {rest->data + sizeof(uint32_t), load_u32(rest->data)};
    size_t size = sizeof(uint32_t) + piece.size + 1;
    *rest = (lks_str){rest->data + size, rest->size - size};
    return piece;
}

void partition_text_add(text_builder *text, lks_str key, lks_str spelled)
{
    add_piece(text, key);
    add_piece(text, spelled);
}

static lks_str find_value(lks_str text, const field *column)
{
    const char *name = field_stored_name(column);
    lks_str in_other_case = {0};
    while (text.size > 0) {
        lks_str key = take_piece(&text);
        lks_str spelled = take_piece(&text);
        if (str_is(key, name))
            return spelled;
        if (names_match_any_case(key.data, name))
            in_other_case = spelled;
    }
    return in_other_case;
}

lks_status parse_logged_value(const field *column, lks_str text, const time_zone *zone,
                              arena *memory, value *result, lks_error *error)
{
    TRY(value_parse(column, text, memory, result, error));
    int128 nanos;
    if (!zone || !column->timezone || !time_zone_parse_instant(zone, text, &nanos, NULL))
        return LKS_OK;
    result->integer = nanos / field_unit_nanos(column);
    return result->integer == (int64_t)result->integer
               ? LKS_OK
               : FAIL(error, LKS_ERROR_SCHEMA, "its time in %s is out of range",
                      time_zone_name(zone));
}

static lks_status parse_partition(lks_str text, const table_definition *definition,
                                  const time_zone *zone, arena *memory, value *values,
                                  lks_error *error)
{
    for (size_t i = 0; i < definition->partition_count; i++) {
        const field *column = definition->partition_columns[i];
        lks_str spelled = find_value(text, column);
        if (spelled.size == 0 || column->type == TYPE_NULL)
            continue;
        lks_status status = parse_logged_value(column, spelled, zone, memory, &values[i], error);
        TRY(error_prefix(error, status, "partition column \"%s\"", column->name));
    }
    return LKS_OK;
}

lks_status partition_values_parse(file_layer *layer, const table_definition *definition,
                                  const time_zone *zone, arena *memory, lks_error *error)
{
    const file_set *files = layer->files;
    size_t width = definition->partition_count, left = files->partitions.count;
    value *values = arena_array(memory, left, width * sizeof(value));
    bool *is_parsed = ARENA_NEW(memory, bool, left);
    if (!values || !is_parsed)
        return FAIL_MEMORY(error);
    layer->partition_values = values;
    for (size_t index = 0; index < files->count && left > 0; index++) {
        const listed_file *file = file_set_at(files, index);
        if (is_parsed[file->partition] || !layer_holds(layer, index))
            continue;
        lks_status status = parse_partition(files->partitions.texts[file->partition], definition,
                                            zone, memory, values + file->partition * width, error);
        TRY(store_blame(files->source.store, file->path, status, error));
        is_parsed[file->partition] = true;
        left--;
    }
    return LKS_OK;
}
