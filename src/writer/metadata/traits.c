/* Gathering traits. */
#include "writer/metadata/traits.h"

#include "base/bytes.h"

#define FIELD_ID_KEY "PARQUET:field_id"
#define POLARS_KEYS "_PL_"

lks_status traits_init(column_traits *traits, const field *column, arena *memory, lks_error *error)
{
    if (column->child_count > 0)
        TRY_ALLOC(traits->children = ARENA_NEW(memory, column_traits, column->child_count), error);
    traits->child_count = column->child_count;
    for (size_t i = 0; i < column->child_count; i++)
        TRY(traits_init(&traits->children[i], &column->children[i], memory, error));
    return LKS_OK;
}

void traits_free(column_traits *traits)
{
    if (traits->categories)
        category_list_free(traits->categories);
    if (traits->unordered_categories)
        category_list_free(traits->unordered_categories);
    for (size_t i = 0; i < traits->child_count; i++)
        traits_free(&traits->children[i]);
}

lks_status traits_need_categories(category_list **list, memory_pool *pool, arena *memory,
                                  lks_error *error)
{
    if (*list)
        return LKS_OK;
    TRY_ALLOC(*list = ARENA_NEW(memory, category_list, 1), error);
    category_list_init(*list, pool);
    return LKS_OK;
}

static metadata_entry *find_entry(const arrow_description *arrow, lks_bytes key)
{
    for (size_t i = 0; i < arrow->entry_count; i++) {
        if (bytes_equal(arrow->entries[i].key, key))
            return &arrow->entries[i];
    }
    return NULL;
}

/* Whether Parquet's own schema says it too, so that the writer has it from there. */
static bool is_implied(const traits_source *source, lks_bytes key)
{
    const field *column = source->node->field;
    const metadata_entry *name = find_entry(source->arrow, bytes_of(ARROW_EXTENSION_NAME));
    if (bytes_start_with(key, ARROW_EXTENSION) && name)
        return (column->is_json && bytes_are(name->value, "arrow.json")) ||
               (column->type == TYPE_UUID && bytes_are(name->value, "arrow.uuid"));
    return bytes_are(key, FIELD_ID_KEY);
}

static bool has_extension(const traits_source *source)
{
    lks_bytes key = bytes_of(ARROW_EXTENSION_NAME);
    return find_entry(source->arrow, key) && !is_implied(source, key);
}

static bool is_opaque(const annotation *type)
{
    return type && type->is_opaque;
}

bool traits_are_opaque(const column_traits *traits)
{
    return is_opaque(traits->annotation) || layout_is_wide_integer(traits->arrow.kind) ||
           find_entry(&traits->arrow, bytes_of(ARROW_EXTENSION_NAME));
}

bool traits_source_is_opaque(const traits_source *source)
{
    return is_opaque(source->node->annotation) || layout_is_wide_integer(source->arrow->kind) ||
           has_extension(source);
}

static lks_status fail_differs(const column_traits *traits, const traits_source *source,
                               const char *trait, lks_error *error)
{
    return FAIL(error, LKS_ERROR_SCHEMA,
                "\"%s\" has another %s here than in %s, and a copy can have only one; write those "
                "files separately, or leave the column out",
                source->node->field->name, trait, traits->file);
}

static void warn_dropped(const traits_source *source, const char *trait)
{
    monitor_remark(source->watch, TOPIC_WARNING,
                   "%s of \"%s\" is not copied, since the files disagree on it", trait,
                   source->node->field->name);
}

static bool same_annotation(const annotation *a, const annotation *b)
{
    if (!a || !b)
        return a == b;
    return a->logical == b->logical && a->is_opaque == b->is_opaque &&
           bytes_equal(a->encoded, b->encoded);
}

static lks_status copy_bytes(lks_bytes *bytes, arena *memory, lks_error *error)
{
    bytes->data = arena_copy(memory, bytes->size > 0 ? (const void *)bytes->data : "", bytes->size);
    TRY_ALLOC(bytes->data, error);
    return LKS_OK;
}

static lks_status add_annotation(column_traits *traits, const traits_source *source, arena *memory,
                                 lks_error *error)
{
    const annotation *own = source->node->annotation;
    if (!traits->file && own) {
        annotation *copy = arena_copy(memory, own, sizeof *own);
        TRY_ALLOC(traits->annotation = copy, error);
        return copy_bytes(&copy->encoded, memory, error);
    }
    if (same_annotation(traits->annotation, own))
        return LKS_OK;
    if (is_opaque(traits->annotation) || is_opaque(own))
        return fail_differs(traits, source, "logical type", error);
    bool is_enum = (own ? own : traits->annotation)->logical == LOGICAL_ENUM;
    warn_dropped(source, is_enum ? "the ENUM type" : "the UTC mark");
    traits->annotation = NULL;
    return LKS_OK;
}

static lks_status add_id(column_traits *traits, const traits_source *source, lks_error *error)
{
    const field *column = source->node->field;
    if (!column->has_id || !source->keeps_id)
        return LKS_OK;
    if (traits->has_id && traits->id != column->id)
        return FAIL(error, LKS_ERROR_SCHEMA,
                    "\"%s\" has the field id %d here, but %d in another file, and a copy can have "
                    "only one; write those files separately, or leave the column out",
                    column->name, column->id, traits->id);
    traits->has_id = true;
    traits->id = column->id;
    return LKS_OK;
}

static bool same_extension(const arrow_description *known, const traits_source *source)
{
    static const char *const keys[] = {ARROW_EXTENSION_NAME, ARROW_EXTENSION "metadata"};
    const arrow_description *own = source->arrow;
    if (!find_entry(known, bytes_of(ARROW_EXTENSION_NAME)))
        return !has_extension(source);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const metadata_entry *a = find_entry(known, bytes_of(keys[i]));
        const metadata_entry *b = find_entry(own, bytes_of(keys[i]));
        if (!bytes_equal(a ? a->value : (lks_bytes){0}, b ? b->value : (lks_bytes){0}))
            return false;
    }
    return known->size == own->size;
}

static lks_status add_entries(column_traits *traits, const traits_source *source, arena *memory,
                              lks_error *error)
{
    arrow_description *known = &traits->arrow;
    for (size_t i = 0; i < source->arrow->entry_count; i++) {
        metadata_entry entry = source->arrow->entries[i];
        metadata_entry *same = find_entry(known, entry.key);
        if (same && same->value.data && !bytes_equal(same->value, entry.value)) {
            warn_dropped(source, "some metadata");
            same->value = (lks_bytes){0};
        }
        if (same || is_implied(source, entry.key) ||
            (traits->file && bytes_start_with(entry.key, POLARS_KEYS)))
            continue;
        TRY(copy_bytes(&entry.key, memory, error));
        TRY(copy_bytes(&entry.value, memory, error));
        TRY_PUSH(memory, known->entries, known->entry_count, entry, error);
    }
    /* Polars lists an Enum's values there, and fails on any other. */
    for (size_t i = 0; i < known->entry_count; i++) {
        lks_bytes key = known->entries[i].key;
        if (bytes_start_with(key, POLARS_KEYS) && !find_entry(source->arrow, key))
            known->entries[i].value = (lks_bytes){0};
    }
    return LKS_OK;
}

static void add_layout(column_traits *traits, const traits_source *source)
{
    arrow_description *known = &traits->arrow;
    const arrow_description *own = source->arrow;
    bool agrees = !traits->file || (known->kind == own->kind && known->size == own->size);
    known->kind = agrees ? own->kind : LAYOUT_PLAIN;
    known->size = agrees ? own->size : 0;
    if (known->index_type == TYPE_NULL)
        known->index_type = own->index_type;
}

lks_status traits_add(column_traits *traits, const traits_source *source, arena *memory,
                      lks_error *error)
{
    TRY(add_annotation(traits, source, memory, error));
    TRY(add_id(traits, source, error));
    if (traits->file && !same_extension(&traits->arrow, source))
        return fail_differs(traits, source, "Arrow extension type", error);
    layout_kind kind = source->arrow->kind;
    if (traits->file && kind != traits->arrow.kind &&
        (layout_is_wide_integer(kind) || layout_is_wide_integer(traits->arrow.kind)))
        return fail_differs(traits, source, "Arrow type", error);
    if (has_extension(source) &&
        (kind == LAYOUT_DATE64 || (kind == LAYOUT_VIEW && source->node->field->type == TYPE_LIST)))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "\"%s\" has an Arrow extension type over date64 or a list view, which a copy "
                    "cannot keep; leave the column out",
                    source->node->field->name);
    TRY(add_entries(traits, source, memory, error));
    add_layout(traits, source);
    if (!traits->file)
        traits->file = source->file;
    return LKS_OK;
}

void traits_warn_of_partition(const column_traits *traits, const char *name, monitor *watch)
{
    bool has_metadata = false;
    for (size_t i = 0; i < traits->arrow.entry_count; i++)
        has_metadata |= !bytes_start_with(traits->arrow.entries[i].key, POLARS_KEYS);
    const char *lost[] = {traits->has_id ? "the field id" : NULL,
                          has_metadata ? "the metadata" : NULL,
                          traits->categories ? "the category order" : NULL};
    for (size_t i = 0; i < COUNT_OF(lost); i++) {
        if (lost[i])
            monitor_remark(watch, TOPIC_WARNING,
                           "%s of \"%s\" is not copied, since a folder's name holds only a value",
                           lost[i], name);
    }
}

lks_status traits_check_index(const column_traits *traits, lks_error *error)
{
    /* Only the caller's thread changes the list. */
    if (traits->declared_index == TYPE_NULL ||
        index_type_holds(traits->declared_index, traits->categories->entries.count))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_SCHEMA,
                "the batches have %zu ordered categories in all, too many for their index type; "
                "give all rows the same categories",
                traits->categories->entries.count);
}

static lks_status add_dictionary(column_traits *traits, const field *column, arrow_slice entries,
                                 lks_context *context, lks_error *error)
{
    vector values;
    lks_status status = vector_init(&values, column, context, error);
    if (status == LKS_OK)
        status = arrow_import_append(&values, entries, error);
    if (status == LKS_OK)
        status = category_list_add(traits->categories, &values, error);
    vector_free(&values);
    TRY(status);
    return traits_check_index(traits, error);
}

lks_status traits_add_dictionaries(column_traits *traits, const field *column,
                                   const arrow_layout *layout, const struct ArrowArray *array,
                                   lks_context *context, lks_error *error)
{
    if (traits->declared_index != TYPE_NULL && layout->is_ordered)
        return add_dictionary(traits, column,
                              (arrow_slice){layout->children, array->dictionary, 0,
                                            (size_t)array->dictionary->length},
                              context, error);
    for (size_t i = 0; layout == layout_of_values(layout) && i < column->child_count; i++) {
        const field *child = &column->children[i];
        lks_status status = traits_add_dictionaries(
            &traits->children[i], child, &layout->children[i], array->children[i], context, error);
        if (status != LKS_OK)
            return error_prefix(error, status, "column \"%s\"", child->name);
    }
    return LKS_OK;
}
