#include "record/c_type.h"

#include "lakesift/text.h"

static lks_status read_ymd(const void *from, void *to, size_t count, lks_conversion *call)
{
    (void)call;
    for (size_t i = 0; i < count; i++)
        ((lks_ymd *)to)[i] = lks_date_to_ymd(((const lks_date *)from)[i]);
    return LKS_OK;
}

static lks_status write_ymd(const void *from, void *to, size_t count, lks_conversion *call)
{
    for (size_t i = 0; i < count; i++)
        TRY(lks_date_from_ymd(((const lks_ymd *)from)[i], (lks_date *)to + i, call->error));
    return LKS_OK;
}

static lks_status read_hms(const void *from, void *to, size_t count, lks_conversion *call)
{
    for (size_t i = 0; i < count; i++)
        TRY(lks_time_to_hms(((const lks_time *)from)[i], (lks_hms *)to + i, call->error));
    return LKS_OK;
}

static lks_status write_hms(const void *from, void *to, size_t count, lks_conversion *call)
{
    for (size_t i = 0; i < count; i++)
        TRY(lks_time_from_hms(((const lks_hms *)from)[i], (lks_time *)to + i, call->error));
    return LKS_OK;
}

/* What is read always ends in a NUL. */
static lks_status read_chars(const void *from, void *to, size_t count, lks_conversion *call)
{
    size_t size = (size_t)call->argument;
    memset(to, 0, count * size);
    for (size_t i = 0; i < count; i++) {
        lks_str text = ((const lks_str *)from)[i];
        if (text.size >= size)
            return FAIL(call->error, LKS_ERROR_SCHEMA,
                        "a value of %zu bytes does not fit char[%zu], which also holds a NUL",
                        text.size, size);
        if (memchr(text.data, 0, text.size))
            return FAIL(call->error, LKS_ERROR_SCHEMA, "a value holds a NUL, and needs lks_str");
        memcpy((char *)to + i * size, text.data, text.size);
    }
    return LKS_OK;
}

/* An array that is full has no NUL, and is taken whole. */
static lks_status write_chars(const void *from, void *to, size_t count, lks_conversion *call)
{
    size_t size = (size_t)call->argument;
    const char *text = from;
    for (size_t i = 0; i < count; i++, text += size)
        ((lks_str *)to)[i] = (lks_str){text, strnlen(text, size)};
    return LKS_OK;
}

lks_c_type c_type_of_chars(const lks_c_type *chars)
{
    lks_c_type converted = *chars;
    converted.kind = LKS_C_CUSTOM;
    converted.inner = (lks_type_ref){.type = c_type_of_kind(LKS_C_STR)};
    converted.read = read_chars;
    converted.write = write_chars;
    converted.argument = (void *)chars->size; /* NOLINT(performance-no-int-to-ptr) */
    return converted;
}

const lks_c_type *member_type(const lks_member *member, lks_c_type *room)
{
    const lks_c_type *type = lks_type_ref_get(member->type);
    if (!type || type->kind != LKS_C_CHARS || type->size > 0)
        return type;
    *room = *type;
    room->size = member->size;
    return room;
}

static const lks_c_type other_mapping = {.name = "the mapping of another struct"};

const lks_c_type *lks_mapping_checked(const lks_c_type *mapping, const lks_c_type *usual)
{
    bool is_same = mapping && usual && mapping->size == usual->size &&
                   (c_type_same(mapping, usual) || !mapping->has_c_name);
    return is_same ? mapping : &other_mapping;
}

#define LAYOUT(type) .has_c_name = true, .size = sizeof(type), .alignment = _Alignof(type)
#define FORMS(type, short_name, traits)   \
    {.name = "lks_opt_" #short_name,      \
     .kind = LKS_C_OPTIONAL,              \
     LAYOUT(lks_opt_##short_name),        \
     .inner.get = lks_type_of_##type},    \
        {.name = "lks_list_" #short_name, \
         .kind = LKS_C_LIST,              \
         LAYOUT(lks_list_##short_name),   \
         .inner.get = lks_type_of_##type},
#define SCALAR(type, c_kind) [(c_kind)-LKS_C_BOOL] = {.name = #type, .kind = (c_kind), LAYOUT(type)}

/* The scalars come first, in the order of their kinds. */
static const lks_c_type builtins[] = {SCALAR(bool, LKS_C_BOOL),
                                      SCALAR(int8_t, LKS_C_INT8),
                                      SCALAR(int16_t, LKS_C_INT16),
                                      SCALAR(int32_t, LKS_C_INT32),
                                      SCALAR(int64_t, LKS_C_INT64),
                                      SCALAR(uint8_t, LKS_C_UINT8),
                                      SCALAR(uint16_t, LKS_C_UINT16),
                                      SCALAR(uint32_t, LKS_C_UINT32),
                                      SCALAR(uint64_t, LKS_C_UINT64),
                                      SCALAR(float, LKS_C_FLOAT),
                                      SCALAR(double, LKS_C_DOUBLE),
                                      SCALAR(lks_decimal, LKS_C_DECIMAL),
                                      SCALAR(lks_date, LKS_C_DATE),
                                      SCALAR(lks_time, LKS_C_TIME),
                                      SCALAR(lks_timestamp, LKS_C_TIMESTAMP),
                                      SCALAR(lks_duration, LKS_C_DURATION),
                                      SCALAR(lks_uuid, LKS_C_UUID),
                                      SCALAR(lks_str, LKS_C_STR),
                                      SCALAR(lks_cstr, LKS_C_CSTR),
                                      SCALAR(lks_bytes, LKS_C_BYTES),
                                      {.name = "lks_ymd",
                                       .kind = LKS_C_CUSTOM,
                                       LAYOUT(lks_ymd),
                                       .inner.get = lks_type_of_lks_date,
                                       .read = read_ymd,
                                       .write = write_ymd},
                                      {.name = "lks_hms",
                                       .kind = LKS_C_CUSTOM,
                                       LAYOUT(lks_hms),
                                       .inner.get = lks_type_of_lks_time,
                                       .read = read_hms,
                                       .write = write_hms},
                                      {.name = "char[]", .kind = LKS_C_CHARS, .alignment = 1},
                                      LKS_FUNDAMENTAL_TYPES_(FORMS) LKS_LIBRARY_TYPES_(FORMS)};

const lks_c_type *lks_builtin_type(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(builtins); i++) {
        if (builtins[i].name[0] == name[0] && strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    }
    return NULL;
}

const lks_c_type *c_type_of_kind(lks_c_kind kind)
{
    return &builtins[kind - LKS_C_BOOL];
}

const lks_c_type *c_type_builtin_form(lks_c_kind form, const lks_c_type *inner)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (builtins[i].kind == form && lks_type_ref_get(builtins[i].inner) == inner)
            return &builtins[i];
    }
    return NULL;
}

bool c_type_same(const lks_c_type *a, const lks_c_type *b)
{
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind || a->size != b->size)
        return false;
    if (a->kind == LKS_C_OPTIONAL || a->kind == LKS_C_LIST)
        return c_type_same(lks_type_ref_get(a->inner), lks_type_ref_get(b->inner));
    return a->name && b->name && strcmp(a->name, b->name) == 0;
}

bool c_type_may_be_called(const lks_c_type *type, const char *spelling)
{
    const char *space = strrchr(spelling, ' '); /* after `struct` or `const` */
    const char *name = space ? space + 1 : spelling;
    const lks_c_type *builtin = lks_builtin_type(name);
    for (size_t depth = 0; type && depth < MAX_TYPE_DEPTH; depth++) {
        if ((type->name && strcmp(type->name, name) == 0) || c_type_same(type, builtin))
            return true;
        if (!builtin && !type->has_c_name)
            return true;
        bool is_alias = type->kind == LKS_C_CUSTOM && !type->read && !type->write;
        type = is_alias ? lks_type_ref_get(type->inner) : NULL;
    }
    return false;
}

static lks_status check_members(const lks_c_type *type, lks_error *error)
{
    if (type->member_count == 0 || !type->members)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the mapping of %s has no members", type->name);
    for (size_t i = 0; i < type->member_count; i++) {
        const lks_member *member = &type->members[i];
        const lks_c_type *held = member_type(member, &(lks_c_type){0});
        if (!member->name || !held)
            return FAIL(error, LKS_ERROR_ARGUMENT, "member %zu of %s needs a name and a type", i,
                        type->name);
        TRY(CHECK_RESERVED(lks_member, member, error));
        TRY(CHECK_RESERVED(lks_column_type, &member->stored, error));
        TRY(CHECK_RESERVED(lks_collation, member->collation, error));
        if (member->offset > type->size || held->size > type->size - member->offset)
            return FAIL(error, LKS_ERROR_ARGUMENT, "member \"%s\" lies outside the %zu bytes of %s",
                        member->name, type->size, type->name);
    }
    return LKS_OK;
}

static bool size_suits_kind(const lks_c_type *type)
{
    const lks_c_type *inner = lks_type_ref_get(type->inner);
    switch (type->kind) {
    case LKS_C_OPTIONAL:
        return inner && type->size > inner->size;
    case LKS_C_CHARS:
        return type->size > 0;
    case LKS_C_LIST:
        return inner && type->size == sizeof(lks_list_bool);
    case LKS_C_CUSTOM:
        return inner && (type->read || type->write ? type->size > 0 : type->size == inner->size);
    default:
        return c_kind_is_scalar(type->kind) && type->size == c_type_of_kind(type->kind)->size;
    }
}

lks_status c_type_check(const lks_c_type *type, size_t depth, lks_error *error)
{
    if (!type || !type->name)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a C type is missing, or has no name");
    if (type == &other_mapping)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the rows were given NULL, or %s", type->name);
    TRY(CHECK_RESERVED(lks_c_type, type, error));
    TRY(CHECK_RESERVED(lks_column_type, &type->stored, error));
    if (depth > MAX_TYPE_DEPTH)
        return FAIL(error, LKS_ERROR_LIMIT, "%s is nested too deeply, or within itself",
                    type->name);
    if (type->kind == LKS_C_STRUCT)
        return check_members(type, error);
    if (!size_suits_kind(type))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the kind, size and inner type of %s do not agree",
                    type->name);
    return LKS_OK;
}

lks_status mapping_check(const lks_mapping *mapping, lks_error *error)
{
    TRY(c_type_check(mapping, 0, error));
    if (mapping->kind != LKS_C_STRUCT)
        return FAIL(error, LKS_ERROR_ARGUMENT, "%s is not a struct, so it needs a column's name",
                    mapping->name);
    return LKS_OK;
}

bool c_type_is_nullable(const lks_c_type *type)
{
    for (size_t depth = 0; type && type->kind == LKS_C_CUSTOM && depth < MAX_TYPE_DEPTH; depth++)
        type = lks_type_ref_get(type->inner);
    return type && (type->kind == LKS_C_OPTIONAL || type->kind == LKS_C_CSTR);
}

lks_mapping mapping_of_one(const lks_member *member)
{
    const lks_c_type *type = lks_type_ref_get(member->type);
    return (lks_mapping){.name = "a column",
                         .kind = LKS_C_STRUCT,
                         .size = type ? type->size : 0,
                         .members = member,
                         .member_count = 1};
}
