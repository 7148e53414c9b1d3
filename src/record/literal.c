/* One value of a C type as an lks_value, for filters. It is taken down through optionals and
 * converters, as a written row's would be, until it is of a built-in type. */
#include "lakesift/typed_filter.h"
#include "record/binding.h"

#include <stdio.h>

static lks_value scalar_value(lks_c_kind kind, const void *item)
{
#define CASE(c_kind, type)                              \
    case c_kind: {                                      \
        type content;                                   \
        memcpy((void *)&content, item, sizeof content); \
        return LKS_VALUE(content);                      \
    }
    switch (kind) {
        CASE(LKS_C_BOOL, bool)
        CASE(LKS_C_INT8, int8_t)
        CASE(LKS_C_INT16, int16_t)
        CASE(LKS_C_INT32, int32_t)
        CASE(LKS_C_INT64, int64_t)
        CASE(LKS_C_UINT8, uint8_t)
        CASE(LKS_C_UINT16, uint16_t)
        CASE(LKS_C_UINT32, uint32_t)
        CASE(LKS_C_UINT64, uint64_t)
        CASE(LKS_C_FLOAT, float)
        CASE(LKS_C_DOUBLE, double)
        CASE(LKS_C_DECIMAL, lks_decimal)
        CASE(LKS_C_DATE, lks_date)
        CASE(LKS_C_TIME, lks_time)
        CASE(LKS_C_TIMESTAMP, lks_timestamp)
        CASE(LKS_C_DURATION, lks_duration)
        CASE(LKS_C_UUID, lks_uuid)
        CASE(LKS_C_STR, lks_str)
        CASE(LKS_C_CSTR, lks_cstr)
        CASE(LKS_C_BYTES, lks_bytes)
    default:
        return lks_value_invalid("a struct or a list cannot be a literal");
    }
#undef CASE
}

typedef struct literal_descent {
    arena memory;
    region converted;
    bool is_fleeting; /* the result's text lies in the item, or in `converted` */
    lks_error *error;
} literal_descent;

/* Converts `*item` to the type that it is stored as. */
static lks_status convert_item(literal_descent *self, const lks_c_type *type, const void **item)
{
    lks_member member = {.name = type->name, .type.type = type};
    field column;
    lks_field described = {.name = type->name};
    /* A decimal that is only read has no column type of its own, and a converter may need none. */
    if (field_from_member(&(schema_maker){.memory = &self->memory}, &member, &column) == LKS_OK)
        TRY(field_describe(&column, &self->memory, &described, self->error));
    const lks_c_type *inner = lks_type_ref_get(type->inner);
    void *stored = region_take(&self->converted, 1, inner->size);
    TRY_ALLOC(stored, self->error);
    binding bound = {.label = type->name,
                     .convert = type->write,
                     .call = {.column = &described, .argument = type->argument}};
    if (!type->write)
        return FAIL_AT(&bound, self->error, "there is no converter for writing");
    TRY(binding_convert(&bound, *item, memset(stored, 0, inner->size), 1, &self->converted,
                        self->error));
    *item = stored;
    self->is_fleeting = true;
    return LKS_OK;
}

static lks_status descend(literal_descent *self, const lks_c_type *type, const void *item,
                          lks_value *result)
{
    for (size_t depth = 0;; depth++, type = lks_type_ref_get(type->inner)) {
        TRY(c_type_check(type, depth, self->error));
        if (type->kind == LKS_C_CHARS) {
            *result = lks_value_str((lks_str){item, strnlen(item, type->size)});
            self->is_fleeting = true;
            return LKS_OK;
        }
        if (type->kind == LKS_C_OPTIONAL) {
            if (!((const uint8_t *)item)[lks_type_ref_get(type->inner)->size])
                return LKS_OK;
        } else if (type->kind != LKS_C_CUSTOM) {
            *result = scalar_value(type->kind, item);
            return LKS_OK;
        } else if (type->read || type->write) {
            TRY(convert_item(self, type, &item));
        }
    }
}

static lks_status keep_text(lks_value *result, lks_value_room *room, lks_error *error)
{
    lks_bytes *bytes = &result->as.bytes; /* a string has the same layout */
    if ((result->kind != LKS_VALUE_STRING && result->kind != LKS_VALUE_BYTES) || bytes->size == 0)
        return LKS_OK;
    if (bytes->size > sizeof room->text)
        return FAIL(error, LKS_ERROR_LIMIT,
                    "a literal that is converted may have %zu bytes; give it as an lks_str",
                    sizeof room->text);
    bytes->data = memcpy(room->text, bytes->data, bytes->size);
    return LKS_OK;
}

lks_value lks_value_of(const lks_c_type *type, const void *item, lks_value_room *room)
{
    if (!type || !item || !room)
        return lks_value_invalid("lks_value_of: an argument is NULL");
    lks_error error;
    literal_descent self = {.error = &error};
    lks_value result = lks_value_null();
    lks_status status = descend(&self, type, item, &result);
    if (status == LKS_OK && self.is_fleeting)
        status = keep_text(&result, room, &error);
    region_free(&self.converted);
    arena_free(&self.memory);
    if (status == LKS_OK)
        return result;
    (void)snprintf(room->text, sizeof room->text, "%.*s", (int)sizeof room->text - 1,
                   error.message);
    return lks_value_invalid(room->text);
}
