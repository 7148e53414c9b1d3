/* Functions of lists, maps and structs. A list's or a map's row is a *span* of its child's rows,
 * which are its *items*. Most functions only say which item, or which span, each row takes; these
 * are then copied a block at a time. Places count from 1, or from the end if they are negative. */
#include "column/names.h"
#include "expr/bind/binder.h"
#include "expr/function/cast.h"

enum { BLOCK = 512, NO_ITEM = -1 };
enum { KEYS, VALUES };

typedef struct item_span {
    int64_t first, end;
} item_span;

ALWAYS_INLINE item_span span_at(const kernel_call *call, size_t argument, size_t row)
{
    const int32_t *offsets =
        vector_offsets(call->arguments[argument].values) + row_of(call, argument, row);
    return (item_span){offsets[0], offsets[1]};
}

/* A list's items, or a map's KEYS or VALUES. */
static const vector *items_of(const kernel_call *call, size_t argument, size_t part)
{
    const vector *rows = call->arguments[argument].values;
    return rows->field->type == TYPE_MAP ? &rows->children->children[part] : rows->children;
}

static const field *item_type(const bound_expression *node, size_t part)
{
    const field *type = node->type;
    if (type->type == TYPE_NULL)
        return type;
    return type->type == TYPE_MAP ? &type->children->children[part] : type->children;
}

typedef int64_t (*item_chooser)(const kernel_call *call, size_t row);
typedef item_span (*span_chooser)(const kernel_call *call, size_t row);

ALWAYS_INLINE int64_t valid_choice(const kernel_call *call, size_t row, const vector *from,
                                   item_chooser choose)
{
    int64_t item = bit_get(call->active, row) ? choose(call, row) : NO_ITEM;
    return item != NO_ITEM && vector_is_valid(from, (size_t)item) ? item : NO_ITEM;
}

static lks_status give_nested_items(kernel_call *call, const vector *from, item_chooser choose)
{
    for (size_t row = 0; row < call->count; row++) {
        int64_t item = valid_choice(call, row, from, choose);
        TRY(item == NO_ITEM
                ? vector_append_nulls(call->result, 1, call->error)
                : vector_append_range(call->result, from, (size_t)item, 1, call->error));
    }
    return LKS_OK;
}

/* Gives each row the item of `from` that is chosen for it, or null. */
ALWAYS_INLINE lks_status give_items(kernel_call *call, const vector *from, item_chooser choose)
{
    if (from->null_count == from->length)
        return vector_append_nulls(call->result, call->count, call->error);
    if (type_is_nested(from->field->type))
        return give_nested_items(call, from, choose);
    const vector *source = from->dictionary ? &from->dictionary->entries : from;
    uint32_t picks[BLOCK + BUFFER_SLACK];
    for (size_t first = 0; first < call->count; first += BLOCK) {
        uint8_t valid[BLOCK / 8 + BUFFER_SLACK] = {0};
        size_t rows = MIN(call->count - first, (size_t)BLOCK);
        size_t present = 0;
        for (size_t i = 0; i < rows; i++) {
            int64_t item = valid_choice(call, first + i, from, choose);
            if (item == NO_ITEM)
                continue;
            picks[present++] = from->dictionary ? vector_codes(from)[item] : (uint32_t)item;
            bit_set(valid, i, true);
        }
        TRY(vector_write_picks(call->result, source, picks, present, call->error));
        TRY(vector_commit_spread(call->result, rows, present, valid, call->error));
    }
    return LKS_OK;
}

/* Gives each row a list of the items of `from` that are chosen for it. */
ALWAYS_INLINE lks_status give_spans(kernel_call *call, const vector *from, span_chooser choose)
{
    vector *items = call->result->children;
    uint32_t picks[BLOCK + BUFFER_SLACK];
    size_t pending = 0;
    for (size_t row = 0; row < call->count; row++) {
        item_span taken = bit_get(call->active, row) ? choose(call, row) : (item_span){0};
        for (int64_t item = taken.first; item < taken.end; item++) {
            picks[pending++] = (uint32_t)item;
            if (pending == BLOCK) {
                TRY(vector_append_picks(items, from, picks, pending, call->error));
                pending = 0;
            }
        }
        vector_offsets(call->result)[row + 1] = (int32_t)(items->length + pending);
    }
    return vector_append_picks(items, from, picks, pending, call->error);
}

static lks_status resolve_as_list(call_binding *call, const field *type)
{
    field *item = ARENA_NEW(call->binder->memory, field, 1);
    TRY_ALLOC(item, call->binder->error);
    *item = field_of_type(type);
    item->name = "element";
    call->type = (field){.type = TYPE_LIST, .children = item, .child_count = 1};
    return LKS_OK;
}

static lks_status make_list(kernel_call *call, size_t row)
{
    for (size_t i = 0; i < call->node->argument_count; i++)
        TRY(vector_append_range(call->result->children, call->arguments[i].values,
                                row_of(call, i, row), 1, call->error));
    return LKS_OK;
}

static lks_status resolve_list(call_binding *call)
{
    field item;
    TRY(bind_common_type(call->binder, call->arguments, call->count, &item));
    return resolve_as_list(call, &item);
}

static lks_status count_items(kernel_call *call)
{
    const int32_t *offsets = vector_offsets(call->arguments[0].values);
    for (size_t row = 0; row < call->count; row++)
        RESULT_AT(int64_t, call, row) = offsets[row + 1] - offsets[row];
    return LKS_OK;
}

/* The item at that place, which may lie outside the span. */
ALWAYS_INLINE int64_t locate(item_span all, int64_t place)
{
    return place < 0 ? all.end + place : all.first + MIN(place, INT64_C(1) << 32) - 1;
}

ALWAYS_INLINE int64_t choose_by_place(const kernel_call *call, size_t row)
{
    item_span all = span_at(call, 0, row);
    int64_t item = locate(all, ARGUMENT_AT(int64_t, call, 1, row));
    return item >= all.first && item < all.end ? item : NO_ITEM;
}

static lks_status list_item(kernel_call *call)
{
    return give_items(call, items_of(call, 0, VALUES), choose_by_place);
}

static lks_status resolve_item(call_binding *call)
{
    call->type = *item_type(call->arguments[0], VALUES);
    return LKS_OK;
}

/* Both ends are included. */
ALWAYS_INLINE item_span choose_slice(const kernel_call *call, size_t row)
{
    item_span all = span_at(call, 0, row);
    int64_t first = locate(all, ARGUMENT_AT(int64_t, call, 1, row));
    int64_t last = locate(all, ARGUMENT_AT(int64_t, call, 2, row));
    return (item_span){MAX(first, all.first), MIN(last + 1, all.end)};
}

static lks_status slice(kernel_call *call)
{
    return give_spans(call, items_of(call, 0, VALUES), choose_slice);
}

ALWAYS_INLINE item_span choose_all(const kernel_call *call, size_t row)
{
    return span_at(call, 0, row);
}

/* The setting is KEYS or VALUES. */
static lks_status map_part(kernel_call *call)
{
    return give_spans(call, items_of(call, 0, (size_t)call->node->setting), choose_all);
}

static lks_status resolve_part(call_binding *call)
{
    return resolve_as_list(call, item_type(call->arguments[0], (size_t)call->setting));
}

ALWAYS_INLINE int64_t choose_same_row(const kernel_call *call, size_t row)
{
    return (int64_t)row_of(call, 0, row);
}

/* The setting is the field's index. */
static lks_status struct_field(kernel_call *call)
{
    return give_items(call, &call->arguments[0].values->children[call->node->setting],
                      choose_same_row);
}

static lks_status resolve_field(call_binding *call)
{
    const field *parent = call->arguments[0]->type;
    const field *child;
    lks_error *error = call->binder->error;
    lks_bytes written = call->arguments[1]->constant.bytes;
    const char *name = arena_copy(call->binder->memory, written.data, written.size);
    TRY_ALLOC(name, error);
    TRY(field_find_child(parent, name, &child, error));
    if (!child || strlen(name) < written.size)
        return FAIL(error, LKS_ERROR_QUERY, "no field \"%.200s\" in %s", name,
                    field_type_name(parent).text);
    call->type = *child;
    call->setting = child - parent->children;
    return LKS_OK;
}

/* Searching. `prepared` is the type in which values are compared. */

/* Null if the value is null, or if that type has none like it. */
static value comparable(const kernel_call *call, const vector *from, size_t row)
{
    const field *own = from->field;
    const field *common = call->node->prepared;
    value scalar = vector_get(from, row);
    bool is_alike = own->type == common->type
                        ? own->scale == common->scale &&
                              (own->type < TYPE_TIME32 || own->type > TYPE_DURATION ||
                               own->unit == common->unit)
                        : common->type <= TYPE_UINT64 || common->type == TYPE_BINARY;
    if (is_alike || scalar.kind == VALUE_NULL)
        return scalar;
    uint8_t unused[16];
    value converted;
    cast_outcome outcome = cast_value(own, &scalar, common, unused, &converted);
    return outcome == CAST_INVALID || outcome == CAST_OUT_OF_RANGE ? (value){.kind = VALUE_NULL}
                                                                   : converted;
}

ALWAYS_INLINE int64_t find_text(const vector *items, item_span among, lks_bytes wanted)
{
    for (int64_t item = among.first; item < among.end; item++) {
        lks_bytes text = vector_bytes_at(items, (size_t)item);
        if (text.size == wanted.size &&
            (text.size == 0
                 ? vector_is_valid(items, (size_t)item)
                 : *text.data == *wanted.data && memcmp(text.data, wanted.data, text.size) == 0))
            return item;
    }
    return NO_ITEM;
}

/* The first item or key in the first argument's row that equals row `at` of `from`. Here a null
 * equals a null. */
ALWAYS_INLINE int64_t find_item(const kernel_call *call, size_t row, const vector *from, size_t at)
{
    const vector *items = items_of(call, 0, KEYS);
    item_span among = span_at(call, 0, row);
    if (!vector_is_valid(from, at)) {
        while (among.first < among.end && vector_is_valid(items, (size_t)among.first))
            among.first++;
        return among.first < among.end ? among.first : NO_ITEM;
    }
    if (type_is_variable(items->field->type) && type_is_variable(from->field->type) &&
        !items->dictionary && !from->dictionary)
        return find_text(items, among, vector_bytes_at(from, at));
    value wanted = comparable(call, from, at);
    for (int64_t item = among.first; item < among.end && wanted.kind != VALUE_NULL; item++) {
        value held = comparable(call, items, (size_t)item);
        if (held.kind != VALUE_NULL && value_compare(&held, &wanted) == 0)
            return item;
    }
    return NO_ITEM;
}

ALWAYS_INLINE int64_t choose_by_value(const kernel_call *call, size_t row)
{
    return find_item(call, row, call->arguments[1].values, row_of(call, 1, row));
}

/* Nothing is in an empty list, not even a null. */
ALWAYS_INLINE lks_status contains_row(kernel_call *call, size_t row)
{
    item_span all = span_at(call, 0, row);
    if (is_null_at(call, 0, row) || (is_null_at(call, 1, row) && all.first < all.end))
        give_null(call, row);
    else
        bit_set(call->result->values.data, row, choose_by_value(call, row) != NO_ITEM);
    return LKS_OK;
}

static lks_status contains(kernel_call *call)
{
    return for_each_row(call, contains_row);
}

static lks_status position(kernel_call *call, size_t row)
{
    int64_t item = is_null_at(call, 0, row) ? NO_ITEM : choose_by_value(call, row);
    if (item == NO_ITEM)
        give_null(call, row);
    else
        RESULT_AT(int32_t, call, row) = (int32_t)(item - span_at(call, 0, row).first + 1);
    return LKS_OK;
}

/* The setting says whether every item of the second list must be found, or just one. */
static lks_status has_items(kernel_call *call, size_t row)
{
    const vector *wanted = items_of(call, 1, KEYS);
    item_span all = span_at(call, 1, row);
    bool needs_all = call->node->setting;
    bool answer = needs_all;
    for (size_t at = (size_t)all.first; at < (size_t)all.end && answer == needs_all; at++) {
        if (vector_is_valid(wanted, at))
            answer = find_item(call, row, wanted, at) != NO_ITEM;
    }
    bit_set(call->result->values.data, row, answer);
    return LKS_OK;
}

static lks_status map_value(kernel_call *call)
{
    return give_items(call, items_of(call, 0, VALUES), choose_by_value);
}

static item_span choose_entry(const kernel_call *call, size_t row)
{
    int64_t item = choose_by_value(call, row);
    return item == NO_ITEM ? (item_span){0} : (item_span){item, item + 1};
}

static lks_status map_entry(kernel_call *call)
{
    for (size_t row = 0; row < call->count; row++) {
        if (is_null_at(call, 0, row))
            give_null(call, row);
    }
    return give_spans(call, items_of(call, 0, VALUES), choose_entry);
}

/* A node that stands for an argument's items or keys while their type is settled. */
static lks_status stand_in(call_binding *call, size_t argument, const bound_expression **result)
{
    *result = bound_input(0, item_type(call->arguments[argument], KEYS), call->binder->memory);
    TRY_ALLOC(*result, call->binder->error);
    return LKS_OK;
}

/* Finds the type in which the first argument's items are compared with `*wanted`. */
static lks_status resolve_comparison(call_binding *call, const bound_expression **wanted)
{
    binder *self = call->binder;
    const bound_expression *pair[] = {NULL, *wanted};
    field *common = ARENA_NEW(self->memory, field, 1);
    TRY_ALLOC(common, self->error);
    TRY(stand_in(call, 0, &pair[0]));
    const field *held = pair[0]->type;
    const field *other = pair[1]->type;
    TRY(bind_common_type(self, pair, 2, common));
    bool is_list = wanted != &call->arguments[1];
    bool needs_zone =
        common->timezone && ((!held->timezone && held->type != TYPE_NULL) ||
                             (is_list && !other->timezone && other->type != TYPE_NULL));
    if (type_is_nested(common->type) || common->type == TYPE_INTERVAL || needs_zone)
        return FAIL(self->error, LKS_ERROR_QUERY, "items of %s cannot be searched for %s",
                    field_type_name(held).text, field_type_name(other).text);
    *wanted = pair[1];
    call->prepared = common;
    if (call->arguments[0]->type->type != TYPE_NULL)
        return LKS_OK;
    return bind_constant(self, &call->type, (value){.kind = VALUE_NULL}, &call->replacement);
}

static lks_status resolve_search(call_binding *call)
{
    return resolve_comparison(call, &call->arguments[1]);
}

static lks_status resolve_two_lists(call_binding *call)
{
    const bound_expression *wanted;
    TRY(stand_in(call, 1, &wanted));
    return resolve_comparison(call, &wanted);
}

static lks_status resolve_map_value(call_binding *call)
{
    TRY(resolve_item(call));
    return resolve_search(call);
}

static lks_status resolve_map_entry(call_binding *call)
{
    TRY(resolve_as_list(call, item_type(call->arguments[0], VALUES)));
    return resolve_search(call);
}

/* Nulls are left out, and a list of nothing else gives null. */
static lks_status join_items(kernel_call *call, size_t row)
{
    const vector *items = items_of(call, 0, VALUES);
    item_span all = span_at(call, 0, row);
    bool has_none = true;
    for (size_t at = (size_t)all.first; at < (size_t)all.end; at++) {
        value item = vector_get(items, at);
        if (item.kind == VALUE_NULL)
            continue;
        if (!has_none)
            TRY(add_argument_bytes(call, text_at(call, 1, row)));
        has_none = false;
        if (items->field->type == TYPE_STRING) {
            TRY(add_text(call, item.bytes.data, item.bytes.size));
            continue;
        }
        call->scratch.size = 0;
        cast_to_text(&call->scratch, items->field, &item);
        TRY(call->scratch.failed ? FAIL_MEMORY(call->error)
                                 : add_text(call, text_view(&call->scratch), call->scratch.size));
    }
    if (has_none && all.first < all.end)
        give_null(call, row);
    return LKS_OK;
}

static lks_status resolve_join(call_binding *call)
{
    const field *item = item_type(call->arguments[0], VALUES);
    if (type_is_nested(item->type) || item->timezone)
        return FAIL(call->binder->error, LKS_ERROR_QUERY, "items of %s cannot be joined as text",
                    field_type_name(item).text);
    return LKS_OK;
}

const function nested_functions[] = {
    {"list_value", "?a*", .each_row = make_list, .resolve = resolve_list, .takes_nulls = true},
    {"length len array_length cardinality", "l", TYPE_INT64, .all_rows = count_items},
    {"cardinality", "m", TYPE_INT64, .all_rows = count_items},
    {"list_extract list_element array_extract", "li", .all_rows = list_item,
     .resolve = resolve_item},
    {"list_slice array_slice", "lii", .variant = VALUES, .all_rows = slice,
     .resolve = resolve_part},
    {"list_contains list_has array_contains array_has contains", "la", TYPE_BOOL,
     .all_rows = contains, .resolve = resolve_search, .takes_nulls = true},
    {"list_position list_indexof array_position", "la", TYPE_INT32, .each_row = position,
     .resolve = resolve_search, .takes_nulls = true},
    {"list_has_any array_has_any", "ll", TYPE_BOOL, false, .each_row = has_items,
     .resolve = resolve_two_lists},
    {"list_has_all array_has_all", "ll", TYPE_BOOL, true, .each_row = has_items,
     .resolve = resolve_two_lists},
    {"array_to_string", "ls", TYPE_STRING, .each_row = join_items, .resolve = resolve_join,
     .may_fail = true},
    {"map_extract_value array_extract", "ma", .all_rows = map_value, .resolve = resolve_map_value},
    {"map_extract element_at", "ma", .all_rows = map_entry, .resolve = resolve_map_entry,
     .takes_nulls = true},
    {"map_contains contains", "ma", TYPE_BOOL, .all_rows = contains, .resolve = resolve_search,
     .takes_nulls = true},
    {"map_keys", "m", .variant = KEYS, .all_rows = map_part, .resolve = resolve_part},
    {"map_values", "m", .variant = VALUES, .all_rows = map_part, .resolve = resolve_part},
    {"struct_extract array_extract", "rc", .all_rows = struct_field, .resolve = resolve_field},
    {0}};
