/* Working with mappings at run time: renaming columns, and filters on members. */
#include "record/schema.h"

#include "lakesift/typed_filter.h"

#include <stdio.h>
#include <stdlib.h>

static lks_status find_member(const lks_mapping *mapping, lks_key_value renaming, size_t *index,
                              lks_error *error)
{
    if (!renaming.key || !renaming.value)
        return FAIL(error, LKS_ERROR_ARGUMENT, "renaming needs a member's name and a column's");
    for (*index = 0; *index < mapping->member_count; ++*index) {
        if (strcmp(mapping->members[*index].name, renaming.key) == 0)
            return LKS_OK;
    }
    return FAIL(error, LKS_ERROR_ARGUMENT, "the mapping of %s has no member \"%s\"", mapping->name,
                renaming.key);
}

lks_status lks_mapping_rename(lks_mapping **result, const lks_mapping *mapping,
                              const lks_key_value *columns, size_t count, lks_error *error)
{
    TRY_GIVEN(result, error);
    *result = NULL;
    TRY_GIVEN_ARRAY(columns, count, error);
    TRY(mapping_check(mapping, error));
    size_t members_size = mapping->member_count * sizeof(lks_member), names_size = 0, index;
    for (size_t i = 0; i < count; i++) {
        TRY(find_member(mapping, columns[i], &index, error));
        names_size += strlen(columns[i].value) + 1;
    }
    lks_mapping *copy = malloc(sizeof *copy + members_size + names_size);
    TRY_ALLOC(copy, error);
    lks_member *members = memcpy(copy + 1, mapping->members, members_size);
    char *names = (char *)members + members_size;
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(columns[i].value) + 1;
        (void)find_member(mapping, columns[i], &index, NULL);
        members[index].column = memcpy(names, columns[i].value, size);
        names += size;
    }
    *copy = *mapping;
    copy->members = members;
    *result = copy;
    return LKS_OK;
}

/* The mapped member that holds those bytes, or NULL. */
static const lks_member *member_around(const lks_c_type *type, size_t offset, size_t size)
{
    for (size_t i = 0; i < type->member_count; i++) {
        const lks_member *member = &type->members[i];
        const lks_c_type *held = member_type(member, &(lks_c_type){0});
        if (held && offset >= member->offset && offset + size <= member->offset + held->size)
            return member;
    }
    return NULL;
}

static ptrdiff_t count_dots(const char *text)
{
    ptrdiff_t count = 0;
    for (; text && *text; text++)
        count += *text == '.';
    return count;
}

/* Follows a place in a struct down to its member, and notes the path and the flags on the way. A
 * struct with one member has that member's place, so the spelling says which IS NULL means. */
static const lks_member *follow_place(lks_member_test *test, const lks_c_type *type, size_t offset,
                                      size_t size)
{
    lks_operand *column = &test->filter.column;
    lks_c_type room;
    ptrdiff_t steps_left = count_dots(test->spelling) + 1;
    while (type && type->kind == LKS_C_STRUCT && column->depth < LKS_MAX_MEMBER_DEPTH) {
        const lks_member *member = member_around(type, offset, size);
        if (!member)
            return NULL;
        test->path[column->depth++] = member_column(member);
        column->allow_missing |= member->allow_missing;
        offset -= member->offset;
        steps_left -= count_dots(member->name) + 1;
        type = member_type(member, &room);
        bool is_whole = type->size == size;
        for (; type && type->kind == LKS_C_OPTIONAL; steps_left--)
            type = lks_type_ref_get(type->inner);
        bool fits = type && (is_whole || (offset == 0 && type->size == size));
        if (type && type->kind != LKS_C_STRUCT)
            return fits ? member : NULL;
        if (fits && steps_left <= 0 && test->filter.kind == LKS_FILTER_IS_NULL)
            return member;
    }
    return NULL;
}

static const char *keep_text(lks_member_test *test, const char *text)
{
    (void)snprintf(test->text, sizeof test->text, "%.*s", (int)sizeof test->text - 1, text);
    return test->text;
}

static lks_status declare_partition(lks_member_test *test, const lks_member *member,
                                    lks_error *error)
{
    arena memory = {0};
    field column;
    lks_status status = field_from_member(&(schema_maker){NULL, &memory, error}, member, &column);
    if (status == LKS_OK)
        test->filter.column.partition_type = keep_text(test, field_type_name(&column).text);
    arena_free(&memory);
    return status;
}

static lks_status aim_at_member(lks_member_test *test, const lks_mapping *mapping, size_t offset,
                                size_t size, lks_error *error)
{
    TRY(CHECK_RESERVED(lks_member_test, test, error));
    TRY(mapping_check(mapping, error));
    if (test->type_name && !c_type_may_be_called(mapping, test->type_name))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a filter on a member of %s was given the mapping of %s", test->type_name,
                    mapping->name);
    const lks_member *member = follow_place(test, mapping, offset, size);
    if (!member)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a filter is on a member of %.40s, at byte %zu, that its mapping lacks",
                    mapping->name, offset);
    lks_filter *filter = &test->filter;
    if (filter->column.depth == 1)
        filter->column =
            (lks_operand){.name = test->path[0], .allow_missing = member->allow_missing};
    else
        filter->column.path = test->path;
    filter->column.indexed = member->indexed;
    if (filter->kind != LKS_FILTER_IS_NULL) {
        filter->collation = member->collation;
        filter->ignore_case = member->ignore_case && !member->collation;
    }
    return member->is_partition ? declare_partition(test, member, error) : LKS_OK;
}

lks_filter *lks_member_filter(lks_member_test *test, const lks_mapping *mapping, size_t offset,
                              size_t size, lks_filter_kind kind, const lks_value *values,
                              size_t count)
{
    if (!test)
        return NULL;
    lks_error error;
    test->filter = (lks_filter){.kind = kind, .values = values, .value_count = count};
    if (count > 0 && !values)
        test->filter.problem = "a filter's value is NULL";
    else if (aim_at_member(test, mapping, offset, size, &error) != LKS_OK)
        test->filter = (lks_filter){.kind = kind, .problem = keep_text(test, error.message)};
    return &test->filter;
}
