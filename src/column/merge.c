#include "column/merge.h"

#include "column/cast.h"
#include "column/names.h"
#include "column/variant_type.h"
#include "column/wide.h"

/* What a field of the union does not itself say. The nodes have the shape of the fields. */
typedef struct merge_node {
    const char *source; /* that gave the field its type */
    struct merge_node *children;
    size_t capacity; /* of both lists of children, once they have grown */
    bool is_guessed; /* only fields without values have given it this type */
    bool is_disputed;
    bool is_unshredded; /* a variant that files shred in ways that clash */
} merge_node;

/* The way from the root to a field, for messages. */
typedef struct merge_step {
    arena *memory;
    const char *source;
    const struct merge_step *parent;
    const char *name;
    const null_map *nulls; /* of the source's field */
} merge_step;

static merge_step step_into(const merge_step *step, const char *name, size_t source_child)
{
    const null_map *nulls = step->nulls->children;
    return (merge_step){step->memory, step->source, step, name,
                        nulls ? &nulls[source_child] : step->nulls};
}

static bool is_integer(type_id type)
{
    return type_is_signed(type) || type_is_unsigned(type);
}

static int whole_digits(const field *column)
{
    static const int digits[] = {3, 5, 10, 19, 3, 5, 10, 20};
    return is_integer(column->type) ? digits[column->type - TYPE_INT8]
                                    : column->precision - column->scale;
}

/* Past the widest decimal, values are checked as they are read. */
static bool widen_to_decimal(field *a, const field *b)
{
    int scale = MAX(is_integer(a->type) ? 0 : a->scale, is_integer(b->type) ? 0 : b->scale);
    int precision = MAX(whole_digits(a), whole_digits(b)) + scale;
    a->type = precision > MAX_DECIMAL128_DIGITS ? TYPE_DECIMAL256 : TYPE_DECIMAL128;
    a->precision = MIN(precision, (int)MAX_DECIMAL256_DIGITS);
    a->scale = scale;
    return true;
}

static bool widen_integers(field *a, const field *b)
{
    type_id low = MIN(a->type, b->type);
    type_id high = MAX(a->type, b->type);
    if (type_is_signed(low) == type_is_signed(high))
        a->type = high;
    else if (high == TYPE_UINT64)
        a->type = TYPE_INT64; /* values are checked as they are read */
    else
        a->type = MAX(low, (type_id)(high - TYPE_UINT8 + TYPE_INT16));
    return true;
}

/* pandas stores integers as doubles in the files where one is missing, so 64-bit integers join
 * doubles too, and are checked as they are read. */
static type_id float_that_holds(const field *column)
{
    if (type_is_float(column->type))
        return column->type;
    return field_width(column) <= 2 ? TYPE_FLOAT32 : TYPE_FLOAT64;
}

static bool widen_numbers(field *a, const field *b)
{
    bool has_float = type_is_float(a->type) || type_is_float(b->type);
    if (type_is_decimal(a->type) || type_is_decimal(b->type))
        return !has_float && widen_to_decimal(a, b);
    if (!has_float)
        return widen_integers(a, b);
    a->type = MAX(float_that_holds(a), float_that_holds(b));
    return true;
}

/* INT96 that was given no zone may be an instant or a local time, so it takes the other's side. */
static bool widen_times(field *a, const field *b)
{
    const char *zone = a->timezone ? a->timezone : b->timezone;
    if (!a->timezone != !b->timezone && !(a->timezone ? b : a)->takes_any_zone)
        return false;
    a->timezone = zone && b->timezone && strcmp(zone, b->timezone) != 0 ? "UTC" : zone;
    a->takes_any_zone &= b->takes_any_zone;
    if (cast_nanos_per_unit(b) < cast_nanos_per_unit(a)) {
        a->type = b->type;
        a->unit = b->unit;
    }
    return true;
}

/* Gives `a` a type that holds the values of both, or returns false. Neither is null or nested. */
static bool widen(field *a, const field *b)
{
    a->is_json &= b->is_json;
    if (field_same_type(a, b) && a->type != TYPE_TIMESTAMP)
        return true;
    if (a->type >= TYPE_STRING && a->type <= TYPE_UUID && b->type >= TYPE_STRING &&
        b->type <= TYPE_UUID) {
        if (!cast_is_possible(a, b) && (a->type == TYPE_STRING || b->type == TYPE_STRING))
            return false;
        bool stays_fixed = field_width(a) > 0 && field_width(a) == field_width(b);
        a->byte_width = stays_fixed ? (int32_t)field_width(a) : 0;
        a->type = stays_fixed ? TYPE_FIXED_BINARY : TYPE_BINARY;
        return true;
    }
    if (!cast_is_possible(a, b))
        return false;
    return a->type <= TYPE_DECIMAL256 ? widen_numbers(a, b) : widen_times(a, b);
}

static lks_status note_source(merge_node *node, const field *column, const merge_step *step,
                              lks_error *error)
{
    *node = (merge_node){.source = step->source, .is_guessed = step->nulls->only_nulls};
    if (column->child_count > 0)
        TRY_ALLOC(node->children = ARENA_NEW(step->memory, merge_node, column->child_count), error);
    for (size_t i = 0; i < column->child_count; i++) {
        merge_step next = step_into(step, column->children[i].name, i);
        TRY(note_source(&node->children[i], &column->children[i], &next, error));
    }
    return LKS_OK;
}

static lks_status adopt(field *to, merge_node *node, const field *from, const merge_step *step,
                        lks_error *error)
{
    TRY(field_copy(to, from, step->memory, error));
    return note_source(node, to, step, error);
}

static void add_dotted_name(text_builder *text, const merge_step *step)
{
    if (step->parent->parent) {
        add_dotted_name(text, step->parent);
        text_add_string(text, ".");
    }
    text_add_string(text, step->name);
}

static lks_status mark_conflict(field *to, const merge_node *node, const field *from,
                                const merge_step *step, lks_error *error)
{
    text_builder name = {0};
    add_dotted_name(&name, step);
    to->conflict = arena_format(step->memory, "%s: column \"%s\" is %s here, but %s in %s",
                                step->source, text_view(&name), field_type_name(from).text,
                                field_type_name(to).text, node->source);
    text_free(&name);
    to->type = TYPE_CONFLICT;
    to->child_count = 0;
    TRY_ALLOC(to->conflict, error);
    return LKS_OK;
}

/* Which of the union's children each of a source's children is. */
typedef struct pairing {
    size_t *places; /* for each of the source's, or NO_CHILD */
    bool *is_taken; /* for each of the union's */
    size_t new_count;
    child_index in_union, in_source;
} pairing;

/* Columns that share a name pair in their order. Files mostly keep their columns in one order, and
 * for as long as they do there is nothing to look up. */
static void pair_exact_names(const field *to, const field *from, pairing *pairs)
{
    bool is_in_step = true;
    for (size_t i = 0; i < from->child_count; i++) {
        child_search wanted = {.name = from->children[i].name};
        is_in_step =
            is_in_step && i < to->child_count && strcmp(to->children[i].name, wanted.name) == 0;
        size_t place = is_in_step ? i : child_index_first(&pairs->in_union, wanted);
        while (place != NO_CHILD && pairs->is_taken[place])
            place = child_index_next(&pairs->in_union, wanted, place);
        pairs->places[i] = place;
        if (place != NO_CHILD)
            pairs->is_taken[place] = true;
    }
}

/* A name pairs in another case only where neither side has a second such name. */
static size_t place_in_any_case(field *to, const char *name, pairing *pairs)
{
    child_search wanted = {.name = name, .in_any_case = true};
    size_t place = child_index_first(&pairs->in_union, wanted);
    if (place == NO_CHILD)
        return NO_CHILD;
    size_t own = child_index_first(&pairs->in_source, wanted);
    if (!pairs->is_taken[place] && child_index_next(&pairs->in_union, wanted, place) == NO_CHILD &&
        child_index_next(&pairs->in_source, wanted, own) == NO_CHILD)
        return place;
    /* The new column takes over from these in earlier files that spell it so. */
    for (; place != NO_CHILD; place = child_index_next(&pairs->in_union, wanted, place))
        to->children[place].nullable = true;
    return NO_CHILD;
}

static void pair_children(field *to, const field *from, pairing *pairs)
{
    pair_exact_names(to, from, pairs);
    for (size_t i = 0; i < from->child_count; i++) {
        if (pairs->places[i] == NO_CHILD)
            pairs->places[i] = place_in_any_case(to, from->children[i].name, pairs);
        if (pairs->places[i] == NO_CHILD)
            pairs->new_count++;
        else
            pairs->is_taken[pairs->places[i]] = true;
    }
}

static void mark_as_partial(field *column)
{
    column->nullable = column->in_some_files = true;
}

/* Sizes double, so that a column per file does not cost a copy of the union per file. */
static lks_status make_room(field *to, merge_node *node, size_t more, arena *memory,
                            lks_error *error)
{
    size_t count = to->child_count;
    if (count + more <= node->capacity || more == 0)
        return LKS_OK;
    node->capacity = 2 * (count + more);
    field *children = ARENA_NEW(memory, field, node->capacity);
    merge_node *nodes = ARENA_NEW(memory, merge_node, node->capacity);
    if (!children || !nodes)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        children[i] = to->children[i];
        nodes[i] = node->children[i];
    }
    to->children = children;
    node->children = nodes;
    return LKS_OK;
}

static lks_status merge(field *to, merge_node *node, const field *from, const merge_step *step,
                        lks_error *error);

static lks_status merge_child(field *to, merge_node *node, size_t place, const field *from,
                              size_t child, const merge_step *step, lks_error *error)
{
    merge_step next = step_into(step, to->children[place].name, child);
    TRY(merge(&to->children[place], &node->children[place], &from->children[child], &next, error));
    node->is_disputed |= node->children[place].is_disputed;
    return LKS_OK;
}

static lks_status merge_paired(field *to, merge_node *node, const field *from, pairing *pairs,
                               const merge_step *step, lks_error *error)
{
    pair_children(to, from, pairs);
    for (size_t i = 0; i < to->child_count; i++) {
        if (!pairs->is_taken[i])
            mark_as_partial(&to->children[i]);
    }
    TRY(make_room(to, node, pairs->new_count, step->memory, error));
    for (size_t i = 0; i < from->child_count; i++) {
        if (pairs->places[i] != NO_CHILD) {
            TRY(merge_child(to, node, pairs->places[i], from, i, step, error));
            continue;
        }
        size_t last = to->child_count++;
        merge_step next = step_into(step, from->children[i].name, i);
        TRY(adopt(&to->children[last], &node->children[last], &from->children[i], &next, error));
        mark_as_partial(&to->children[last]);
    }
    return LKS_OK;
}

static lks_status merge_by_name(field *to, merge_node *node, const field *from,
                                const merge_step *step, lks_error *error)
{
    arena scratch = {0};
    pairing pairs = {.places = ARENA_NEW(&scratch, size_t, from->child_count),
                     .is_taken = ARENA_NEW(&scratch, bool, to->child_count),
                     .in_union = {.parent = to, .memory = &scratch},
                     .in_source = {.parent = from, .memory = &scratch}};
    lks_status status = pairs.places && pairs.is_taken
                            ? merge_paired(to, node, from, &pairs, step, error)
                            : FAIL_MEMORY(error);
    arena_free(&scratch);
    return status;
}

/* Writers differ in what they call a list's item and a map's key and value. */
static lks_status merge_by_position(field *to, merge_node *node, const field *from,
                                    const merge_step *step, lks_error *error)
{
    for (size_t i = 0; i < MIN(to->child_count, from->child_count); i++)
        TRY(merge_child(to, node, i, from, i, step, error));
    return LKS_OK;
}

static lks_status merge_variants(field *to, merge_node *node, const field *from,
                                 const merge_step *step, lks_error *error)
{
    to->is_variant |= from->is_variant;
    if (!node->is_unshredded && !variant_shreddings_clash(to, from))
        return merge_by_name(to, node, from, step, error);
    bool may_lack_metadata =
        variant_field(to, "metadata")->nullable || variant_field(from, "metadata")->nullable;
    if (!node->is_unshredded) {
        TRY(variant_make_unshredded(to, step->memory, error));
        merge_step whole = *step;
        whole.nulls = &(null_map){0};
        TRY(note_source(node, to, &whole, error));
        node->is_unshredded = true;
    }
    to->children[0].nullable = may_lack_metadata;
    return LKS_OK;
}

static lks_status merge_nested(field *to, merge_node *node, const field *from,
                               const merge_step *step, lks_error *error)
{
    if (field_is_variant(to) && field_is_variant(from))
        return merge_variants(to, node, from, step, error);
    if (to->type == TYPE_STRUCT)
        return merge_by_name(to, node, from, step, error);
    if (to->type == TYPE_LIST)
        return merge_by_position(to, node, from, step, error);
    merge_step entries = *step;
    entries.nulls = step_into(step, NULL, 0).nulls;
    TRY(merge_by_position(to->children, node->children, from->children, &entries, error));
    node->is_disputed |= node->children->is_disputed;
    return LKS_OK;
}

/* Gives a field of the union the type of `from`, in place of one that no value has. */
static lks_status replace_type(field *to, merge_node *node, const field *from,
                               const merge_step *step, lks_error *error)
{
    field named = *from;
    named.name = to->name;
    named.nullable |= to->nullable;
    named.in_some_files = to->in_some_files;
    return adopt(to, node, &named, step, error);
}

static bool types_are_disputed(const field *a, const field *b)
{
    if (a->type == b->type)
        return !type_is_nested(a->type) && !field_same_type(a, b);
    return !(type_is_signed(a->type) && type_is_signed(b->type)) &&
           !(type_is_unsigned(a->type) && type_is_unsigned(b->type)) &&
           !(type_is_float(a->type) && type_is_float(b->type));
}

static lks_status merge_types(field *to, merge_node *node, const field *from,
                              const merge_step *step, lks_error *error)
{
    node->is_guessed &= step->nulls->only_nulls;
    if (type_is_nested(to->type) && to->type == from->type)
        return merge_nested(to, node, from, step, error);
    bool was_same = field_same_type(to, from);
    if (!widen(to, from))
        return mark_conflict(to, node, from, step, error);
    if (to->timezone && to->timezone == from->timezone)
        TRY_ALLOC(to->timezone = arena_string(step->memory, from->timezone), error);
    if (!was_same && field_same_type(to, from))
        node->source = step->source;
    return LKS_OK;
}

static lks_status merge(field *to, merge_node *node, const field *from, const merge_step *step,
                        lks_error *error)
{
    to->nullable |= from->nullable || from->type == TYPE_NULL || to->type == TYPE_NULL;
    if (from->type == TYPE_NULL || to->type == TYPE_CONFLICT)
        return LKS_OK;
    if (to->type == TYPE_NULL || from->type == TYPE_CONFLICT)
        return replace_type(to, node, from, step, error);
    if (!types_are_disputed(to, from))
        return merge_types(to, node, from, step, error);
    node->is_disputed = true;
    bool is_guess = step->nulls->only_nulls;
    /* Of two guesses, a nested one may still have empty lists or structs to keep. */
    if (node->is_guessed &&
        (!is_guess || (type_is_nested(from->type) && !type_is_nested(to->type))))
        return replace_type(to, node, from, step, error);
    return is_guess ? LKS_OK : merge_types(to, node, from, step, error);
}

lks_status schema_union_add_file(schema_union *all, const field *schema, const null_map *nulls,
                                 const char *source, lks_error *error)
{
    merge_step step = {.memory = all->memory, .source = source, .nulls = nulls};
    if (all->notes)
        return merge_by_name(&all->root, all->notes, schema, &step, error);
    TRY_ALLOC(all->notes = ARENA_NEW(all->memory, merge_node, 1), error);
    return adopt(&all->root, all->notes, schema, &step, error);
}

lks_status schema_union_add(schema_union *all, const field *schema, const char *source,
                            lks_error *error)
{
    return schema_union_add_file(all, schema, &(null_map){0}, source, error);
}

bool schema_union_is_disputed(const schema_union *all, size_t place)
{
    return all->notes->children[place].is_disputed;
}
