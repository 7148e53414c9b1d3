/* Footers are found on all threads, mostly in the cache, and taken in path order. The columns are
 * compared only when a file's schema is not that of the one before. */
#include "writer/metadata/inherit.h"

#include "base/bytes.h"
#include "column/cast.h"
#include "column/variant_type.h"
#include "parquet/read/dictionary_page.h"
#include "parquet/read/projection.h"
#include "parquet/writer_faults.h"
#include "scan/footers.h"

enum { FILES_PER_ROUND = 256 };

/* A leaf whose dictionary pages hold its categories. */
typedef struct category_leaf {
    size_t index;
    column_traits *traits;
    bool is_ordered;
} category_leaf;

typedef struct inheritor {
    inheritance *result;
    const row_origin *origin;
    const file_source *source;
    const write_plan *plan;
    arena *kept;
    arena memory;
    bool *keeps_ids; /* for each column */
    workspace *scratch;
    lks_error *error;

    const scan_file *files; /* of this round */
    parquet_footer *footers[FILES_PER_ROUND];

    /* Of the latest schema. */
    parquet_schema *schema;
    arena schema_memory;
    projector finder;
    column_map map;
    category_leaf *categorical;
    size_t categorical_count;
} inheritor;

static const arrow_description undescribed;

static const arrow_description *description_of(const parquet_node *child,
                                               const traits_source *parent)
{
    const arrow_description *children = parent->arrow->children;
    return children ? &children[child - parent->node->children] : &undescribed;
}

/* Moves `source` to the child that `wanted` is read from. Its node is NULL if there is none. */
static lks_status descend_by_name(inheritor *self, traits_source *source, child_matcher *pairs,
                                  const field *wanted)
{
    const parquet_node *child = NULL;
    if (source->node->field->type == TYPE_STRUCT)
        TRY(project_child(&self->finder, pairs, wanted, &child, self->error));
    source->arrow = child ? description_of(child, source) : NULL;
    source->node = child;
    return LKS_OK;
}

static lks_status fail_reshaped(const inheritor *self, const char *name)
{
    return FAIL(self->error, LKS_ERROR_SCHEMA,
                "\"%s\" has a logical or extension type, such as a shredded VARIANT, that holds "
                "only as this file stores it, and the table's type differs; write such files "
                "separately, or leave the column out",
                name);
}

/* `opaque` is the name of the outermost field whose type depends on this one's, or NULL. */
static lks_status inherit_field(inheritor *self, column_traits *traits, traits_source source,
                                const field *wanted, const char *opaque, bool by_position)
{
    const field *stored = source.node ? source.node->field : NULL;
    if (stored && variant_needs_unshredding(stored, wanted))
        return traits_add(traits, &source, self->kept, self->error);
    if (!opaque && stored && traits_source_is_opaque(&source))
        opaque = stored->name;
    if (opaque &&
        !(stored && (type_is_nested(wanted->type) ? stored->type == wanted->type &&
                                                        stored->child_count == wanted->child_count
                                                  : field_same_type(stored, wanted))))
        return fail_reshaped(self, opaque);
    /* Then it holds only nulls and takes the other files' type, or else the scan will fail. */
    if (!stored || (stored->type != wanted->type &&
                    (stored->type == TYPE_NULL || !cast_is_possible(stored, wanted))))
        return LKS_OK;
    TRY(traits_add(traits, &source, self->kept, self->error));
    traits->is_json = wanted->is_json;
    bool is_ordered = source.arrow->is_ordered;
    if ((is_ordered || source.arrow->is_categorical) && type_is_variable(wanted->type))
        TRY_PUSH(&self->schema_memory, self->categorical, self->categorical_count,
                 ((category_leaf){source.node->first_leaf, traits, is_ordered}), self->error);

    child_matcher pairs = match_children(source.node, wanted, &self->schema_memory);
    for (size_t i = 0; i < wanted->child_count; i++) {
        traits_source child = source;
        if (wanted->type == TYPE_STRUCT && !by_position) {
            TRY(descend_by_name(self, &child, &pairs, &wanted->children[i]));
        } else {
            child.node = &source.node->children[i];
            child.arrow = description_of(child.node, &source);
        }
        TRY(inherit_field(self, &traits->children[i], child, &wanted->children[i], opaque,
                          wanted->type == TYPE_MAP));
    }
    return LKS_OK;
}

static lks_status inherit_column(inheritor *self, size_t index, traits_source source)
{
    const column_ref *column = &self->origin->columns[index];
    if (column->depth > 0 && column->path[0]->origin == ORIGIN_PARTITION &&
        self->plan->stored.children[index].origin == ORIGIN_PARTITION)
        self->map.names[index] = column->path[0]->name;
    if (column->depth == 0 || column->path[0]->origin != ORIGIN_DATA)
        return LKS_OK;
    TRY(descend_by_name(self, &source, &self->finder.columns, column->path[0]));
    for (size_t i = 1; i < column->depth && source.node; i++) {
        child_matcher pairs =
            match_children(source.node, column->path[i - 1], &self->schema_memory);
        TRY(descend_by_name(self, &source, &pairs, column->path[i]));
    }
    const field *wanted = column_ref_field(column);
    if (source.node && column->depth == 1 && field_same_type(source.node->field, wanted))
        self->map.names[index] = source.node->field->name;
    source.keeps_id = self->keeps_ids[index];
    return inherit_field(self, &self->result->traits.children[index], source, wanted, NULL, false);
}

static bool is_identity(const column_map *map, const write_plan *plan, const field *root)
{
    bool is_same = plan->column_count == root->child_count;
    for (size_t i = 0; is_same && i < plan->column_count; i++) {
        size_t index = plan->columns[i].index;
        is_same = map->names[index] == root->children[i].name &&
                  strcmp(map->names[index], plan->stored.children[index].name) == 0;
    }
    return is_same;
}

static lks_bytes footer_value(const parquet_footer *footer, const char *key)
{
    lks_bytes text = {0};
    for (size_t i = 0; i < footer->entry_count; i++) {
        if (bytes_are(footer->entries[i].key, key))
            text = footer->entries[i].value;
    }
    return text;
}

static lks_status describe_columns(const parquet_footer *footer, arena *memory,
                                   arrow_description *result, lks_error *error)
{
    const field *root = &footer->schema->root;
    TRY(arrow_metadata_describe(footer_value(footer, ARROW_SCHEMA_KEY), root, memory, result,
                                error));
    /* fastparquet declares its categories in that key alone. */
    if (!result->children && writer_stores_categories(footer))
        TRY_ALLOC(result->children = ARENA_NEW(memory, arrow_description, root->child_count),
                  error);
    if (!result->children)
        return LKS_OK;
    return pandas_describe_categories(footer_value(footer, pandas_key.name), root,
                                      writer_stores_categories(footer), result->children, error);
}

static lks_status inherit_schema(inheritor *self, const parquet_footer *footer, const char *path)
{
    shared_release(self->schema ? &self->schema->head : NULL);
    self->schema = footer->schema;
    shared_retain(&self->schema->head);
    arena *memory = &self->schema_memory;
    arena_reset(memory);
    self->categorical = NULL;
    self->categorical_count = 0;
    const field *table = self->origin->table_schema;
    self->finder = (projector){self->schema,
                               table,
                               self->source->matching == MATCH_BY_ID,
                               memory,
                               match_children(&self->schema->tree, table, memory),
                               self->source->rules};
    self->map.names = ARENA_NEW(memory, const char *, self->origin->column_count);
    TRY_ALLOC(self->map.names, self->error);

    arrow_description arrow;
    TRY(describe_columns(footer, memory, &arrow, self->error));
    traits_source root = {arena_format(self->kept, "%s%s", self->source->store->label, path),
                          &self->schema->tree, &arrow, .watch = self->origin->watch};
    TRY_ALLOC(root.file, self->error);
    for (size_t i = 0; i < self->origin->column_count; i++)
        TRY(inherit_column(self, i, root));
    self->map.is_identity = is_identity(&self->map, self->plan, &self->schema->root);
    return LKS_OK;
}

/* Clears `*has_order` if the chunk shows that its writer did not store the order. */
static lks_status read_categories(inheritor *self, const prefetch *file, const column_chunk *chunk,
                                  category_list *list, bool *has_order)
{
    page_source pages = {.file = file, .chunk = chunk};
    dictionary *found = NULL;
    lks_status status =
        dictionary_page_read(&pages, (extent){chunk->pages.offset, 0}, chunk->leaf->field, SIZE_MAX,
                             self->scratch, &found, self->error);
    page_source_free(&pages);
    TRY(status);
    if (!found) {
        *has_order = (uint64_t)chunk->statistics.null_count == chunk->value_count;
        return LKS_OK;
    }
    status = category_list_add(list, &found->entries, self->error);
    shared_release(&found->head);
    *has_order = status != LKS_ERROR_SCHEMA;
    return *has_order ? status : LKS_OK;
}

static lks_status inherit_order(inheritor *self, const prefetch *file, category_leaf leaf,
                                category_list *own)
{
    bool has_order = true;
    for (size_t group = 0; has_order && group < file->footer->row_group_count; group++) {
        column_chunk chunk;
        TRY(monitor_check(file->watch, self->error));
        TRY(parquet_footer_chunk(file->footer, group, leaf.index, &chunk, self->error));
        if (chunk.value_count > 0)
            TRY(read_categories(self, file, &chunk, own, &has_order));
    }
    if (!has_order) {
        monitor_remark(file->watch, TOPIC_WARNING,
                       "a file marks \"%s\" as ordered, but does not store the order",
                       self->schema->leaves[leaf.index].path);
        return LKS_OK;
    }
    TRY(traits_need_categories(&leaf.traits->categories, self->plan->context->memory, self->kept,
                               self->error));
    return category_list_merge(leaf.traits->categories, own, self->error);
}

/* Files may differ in these without harm, so one chunk's are enough. */
static lks_status inherit_unordered(inheritor *self, const prefetch *file, category_leaf leaf,
                                    category_list *own)
{
    category_list **list = &leaf.traits->unordered_categories;
    if (file->footer->row_group_count == 0)
        return LKS_OK;
    column_chunk chunk;
    TRY(parquet_footer_chunk(file->footer, 0, leaf.index, &chunk, self->error));
    if (chunk.value_count > 0)
        TRY(read_categories(self, file, &chunk, own, &(bool){false}));
    if (own->entries.count == 0)
        return LKS_OK;
    TRY(traits_need_categories(list, self->plan->context->memory, self->kept, self->error));
    (*list)->is_optional = true;
    return category_list_merge(*list, own, self->error);
}

static lks_status inherit_categories(inheritor *self, const parquet_footer *footer,
                                     const char *path)
{
    lks_context *context = self->source->context;
    if (!self->scratch)
        TRY(workspace_new(&self->scratch, context, self->error));
    store_object object;
    TRY(footer_open_file(self->source, path, footer, &object, self->error));
    prefetch file = {&object, footer, context->memory, .watch = self->origin->watch};
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < self->categorical_count; i++) {
        category_list own;
        category_list_init(&own, context->memory);
        category_leaf leaf = self->categorical[i];
        if (leaf.is_ordered)
            status = inherit_order(self, &file, leaf, &own);
        else if (!leaf.traits->unordered_categories)
            status = inherit_unordered(self, &file, leaf, &own);
        status = error_prefix(self->error, status, "column \"%s\"",
                              self->schema->leaves[leaf.index].path);
        category_list_free(&own);
    }
    prefetch_clear(&file);
    store_object_close(&object);
    return status;
}

static lks_status inherit_file(inheritor *self, const parquet_footer *footer, const char *path)
{
    if (footer->schema != self->schema)
        TRY(inherit_schema(self, footer, path));
    bool needs_pages = false;
    for (size_t i = 0; i < self->categorical_count; i++)
        needs_pages |=
            self->categorical[i].is_ordered || !self->categorical[i].traits->unordered_categories;
    if (needs_pages)
        TRY(inherit_categories(self, footer, path));
    self->result->file_rows += footer->row_count;
    return footer_keys_add_source(&self->result->keys, SOURCE_FILE, footer->entries,
                                  footer->entry_count, &self->map, self->error);
}

static lks_status find_footer(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    inheritor *self = argument;
    store_object object;
    TRY(footer_find(self->source, &self->files[index], self->origin->watch, &object,
                    &self->footers[index], error));
    store_object_close(&object);
    return LKS_OK;
}

static lks_status inherit_round(inheritor *self, size_t count)
{
    const file_source *source = self->source;
    lks_status status = parallel_for(source->context->threads, count,
                                     store_parallelism(source->store, source->context), find_footer,
                                     self, self->origin->watch, self->error);
    for (size_t i = 0; i < count; i++) {
        const char *path = self->files[i].path;
        if (status == LKS_OK)
            status = store_blame(source->store, path, inherit_file(self, self->footers[i], path),
                                 self->error);
        shared_release(self->footers[i] ? &self->footers[i]->head : NULL);
        self->footers[i] = NULL;
    }
    return status;
}

static bool overlap(const column_ref *a, const column_ref *b)
{
    size_t depth = MIN(a->depth, b->depth);
    return depth > 0 && a->path[depth - 1] == b->path[depth - 1];
}

/* A field that is selected twice gives its id to the first. */
static lks_status choose_id_holders(inheritor *self, bool *has_sources)
{
    const row_origin *origin = self->origin;
    bool *is_used = ARENA_NEW(&self->memory, bool, origin->table_schema->child_count);
    self->keeps_ids = ARENA_NEW(&self->memory, bool, origin->column_count);
    if (!is_used || !self->keeps_ids)
        return FAIL_MEMORY(self->error);
    for (size_t i = 0; i < origin->column_count; i++) {
        const column_ref *column = &origin->columns[i];
        if (column->depth == 0)
            continue;
        bool *was_used = &is_used[column->path[0] - origin->table_schema->children];
        self->keeps_ids[i] = *has_sources = true;
        for (size_t earlier = 0; *was_used && earlier < i; earlier++)
            self->keeps_ids[i] &= !overlap(column, &origin->columns[earlier]);
        *was_used = true;
    }
    return LKS_OK;
}

static lks_status inherit_all(inheritor *self)
{
    bool has_sources = false;
    TRY(choose_id_holders(self, &has_sources));
    if (!has_sources)
        return LKS_OK;
    file_list files = self->origin->chosen->files;
    if (files.count == 0)
        TRY(table_first_file(self->origin->chosen, &self->memory, &files, self->error));
    for (size_t first = 0; first < files.count; first += FILES_PER_ROUND) {
        self->files = files.items + first;
        TRY(inherit_round(self, MIN(files.count - first, (size_t)FILES_PER_ROUND)));
    }
    self->result->has_reordering |= !self->origin->keeps_order;
    for (size_t i = 0; i < self->origin->column_count; i++) {
        const field *column = &self->plan->stored.children[i];
        if (column->origin == ORIGIN_PARTITION)
            traits_warn_of_partition(&self->result->traits.children[i], column->name,
                                     self->origin->watch);
    }
    footer_keys_warn(&self->result->keys, self->origin->watch);
    return LKS_OK;
}

lks_status inherit_from_files(inheritance *result, const row_origin *origin, const write_plan *plan,
                              arena *memory, lks_error *error)
{
    inheritor self = {.result = result,
                      .origin = origin,
                      .source = &origin->chosen->state->source,
                      .plan = plan,
                      .kept = memory,
                      .error = error,
                      .map.stored = &plan->stored};
    lks_status status = inherit_all(&self);
    if (self.scratch)
        workspace_free(self.scratch);
    shared_release(self.schema ? &self.schema->head : NULL);
    arena_free(&self.schema_memory);
    arena_free(&self.memory);
    return status;
}
