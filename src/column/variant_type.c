#include "column/variant_type.h"

#include "column/names.h"

const field *variant_field(const field *group, const char *name)
{
    for (size_t i = 0; group->type == TYPE_STRUCT && i < group->child_count; i++) {
        if (strcmp(group->children[i].name, name) == 0)
            return &group->children[i];
    }
    return NULL;
}

/* Whether it has `value`, `typed_value` or both, and just `others` fields more. */
static bool is_value_group(const field *group, size_t others)
{
    const field *encoded = variant_field(group, "value");
    const field *typed = variant_field(group, "typed_value");
    if ((!encoded && !typed) || group->child_count != others + !!encoded + !!typed ||
        (encoded && encoded->type != TYPE_BINARY) || (typed && typed->type >= TYPE_MAP))
        return false;
    for (size_t i = 0; typed && i < typed->child_count; i++) {
        if (!is_value_group(&typed->children[i], 0))
            return false;
    }
    return true;
}

bool field_is_variant(const field *type)
{
    const field *metadata = variant_field(type, "metadata");
    return metadata && metadata->type == TYPE_BINARY && is_value_group(type, 1);
}

lks_status variant_make_unshredded(field *type, arena *memory, lks_error *error)
{
    static const field parts[] = {{.name = "metadata", .type = TYPE_BINARY, .nullable = true},
                                  {.name = "value", .type = TYPE_BINARY, .nullable = true}};
    TRY_ALLOC(type->children = arena_copy(memory, parts, sizeof parts), error);
    type->type = TYPE_STRUCT;
    type->child_count = COUNT_OF(parts);
    type->is_variant = true;
    return LKS_OK;
}

/* A record may have asked for just one of a variant's fields. */
static bool is_unshredded(const field *type)
{
    const field *encoded = type->child_count <= 2 ? variant_field(type, "value") : NULL;
    return encoded && encoded->type == TYPE_BINARY &&
           (type->child_count == 1 ? type->is_variant : field_is_variant(type));
}

bool variant_needs_unshredding(const field *stored, const field *wanted)
{
    return is_unshredded(wanted) && variant_field(stored, "typed_value");
}

bool field_holds_unshredded(const field *type)
{
    for (size_t i = 0; i < type->child_count; i++) {
        if (field_holds_unshredded(&type->children[i]))
            return true;
    }
    return is_unshredded(type);
}

/* Columns that differ only in case are merged, but such keys are different keys. */
static bool member_clashes(const field *object, const field *member, size_t likely_place)
{
    bool is_in_step = likely_place < object->child_count &&
                      strcmp(object->children[likely_place].name, member->name) == 0;
    const field *same =
        is_in_step ? &object->children[likely_place] : variant_field(object, member->name);
    for (size_t i = 0; !same && i < object->child_count; i++) {
        if (names_match_any_case(object->children[i].name, member->name))
            return true;
    }
    return same && variant_shreddings_clash(same, member);
}

bool variant_shreddings_clash(const field *a, const field *b)
{
    const field *left = variant_field(a, "typed_value");
    const field *right = variant_field(b, "typed_value");
    if (!left || !right || (type_is_signed(left->type) && type_is_signed(right->type)))
        return false;
    if (left->type != right->type || !type_is_nested(left->type))
        return !field_same_type(left, right);
    if (left->type == TYPE_LIST)
        return variant_shreddings_clash(left->children, right->children);
    for (size_t i = 0; i < right->child_count; i++) {
        if (member_clashes(left, &right->children[i], i))
            return true;
    }
    return false;
}
