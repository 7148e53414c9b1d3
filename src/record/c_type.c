#include "record/c_type.h"

#include "text/calendar.h"

static lks_status read_ymd(const void *from, void *to, size_t count, lks_conversion *call)
{
    (void)call;
    const lks_date *days = from;
    lks_ymd *dates = to;
    for (size_t i = 0; i < count; i++) {
        civil_date date = civil_from_days(days[i].days);
        dates[i] = (lks_ymd){(int32_t)date.year, (uint8_t)date.month, (uint8_t)date.day};
    }
    return LKS_OK;
}

static bool days_of_ymd(lks_ymd date, int32_t *result)
{
    if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31)
        return false;
    int64_t days = days_from_civil((civil_date){date.year, date.month, date.day});
    *result = (int32_t)days;
    return *result == days && (date.day <= 28 || civil_from_days(days).day == date.day);
}

static lks_status write_ymd(const void *from, void *to, size_t count, lks_conversion *call)
{
    const lks_ymd *dates = from;
    lks_date *days = to;
    for (size_t i = 0; i < count; i++) {
        if (!days_of_ymd(dates[i], &days[i].days))
            return FAIL(call->error, LKS_ERROR_SCHEMA, "%04d-%02d-%02d is not a date",
                        dates[i].year, dates[i].month, dates[i].day);
    }
    return LKS_OK;
}

static lks_status read_hms(const void *from, void *to, size_t count, lks_conversion *call)
{
    const lks_time *elapsed = from;
    lks_hms *times = to;
    for (size_t i = 0; i < count; i++) {
        int64_t nanos = elapsed[i].nanos, seconds = nanos / NANOS_PER_SECOND;
        if (nanos < 0 || nanos > (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND)
            return FAIL(call->error, LKS_ERROR_SCHEMA,
                        "%lld ns after midnight is not a time of day", (long long)nanos);
        times[i] = (lks_hms){(uint8_t)(seconds / 3600), (uint8_t)(seconds / 60 % 60),
                             (uint8_t)(seconds % 60), (int32_t)(nanos % NANOS_PER_SECOND)};
    }
    return LKS_OK;
}

/* An hour that is too large is refused with the nanoseconds that it gives. */
static lks_status write_hms(const void *from, void *to, size_t count, lks_conversion *call)
{
    const lks_hms *times = from;
    lks_time *elapsed = to;
    for (size_t i = 0; i < count; i++) {
        lks_hms time = times[i];
        if (time.minute > 59 || time.second > 59 || (uint32_t)time.nanos >= NANOS_PER_SECOND)
            return FAIL(call->error, LKS_ERROR_SCHEMA, "%02d:%02d:%02d.%09d is not a time of day",
                        time.hour, time.minute, time.second, time.nanos);
        int64_t seconds = (time.hour * 60 + time.minute) * 60 + time.second;
        elapsed[i].nanos = seconds * NANOS_PER_SECOND + time.nanos;
    }
    return LKS_OK;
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
        const lks_c_type *held = lks_type_ref_get(member->type);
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
