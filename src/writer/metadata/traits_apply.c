/* Giving traits to a plan. */
#include "writer/metadata/traits.h"

#include "base/bytes.h"

#include <assert.h>

typedef struct applier {
    write_plan *plan;
    leaf_plan *next_leaf;
    arena *memory;
    lks_error *error;
} applier;

static bool has_key(lks_bytes metadata, lks_bytes key)
{
    metadata_entry entry;
    for (size_t position = 0; arrow_metadata_next(metadata, &position, &entry);) {
        if (bytes_equal(entry.key, key))
            return true;
    }
    return false;
}

static void add_sized(text_builder *out, lks_bytes bytes)
{
    text_add(out, &(uint32_t){(uint32_t)bytes.size}, 4);
    text_add(out, bytes.data, bytes.size);
}

/* Adds the entries that the metadata has no key for. */
static lks_status extend_metadata(const applier *self, const arrow_description *arrow,
                                  lks_bytes *metadata)
{
    if (arrow->entry_count == 0)
        return LKS_OK;
    uint32_t count = metadata->size > 0 ? load_u32(metadata->data) : 0;
    text_builder out = {0};
    text_add(&out, metadata->size > 0 ? (const void *)metadata->data : &count,
             MAX(metadata->size, sizeof count));
    for (size_t i = 0; i < arrow->entry_count; i++) {
        metadata_entry entry = arrow->entries[i];
        if (!entry.value.data || has_key(*metadata, entry.key))
            continue;
        add_sized(&out, entry.key);
        add_sized(&out, entry.value);
        count++;
    }
    uint8_t *bytes = out.failed ? NULL : arena_copy(self->memory, out.data, out.size);
    *metadata = (lks_bytes){bytes, out.size};
    text_free(&out);
    TRY_ALLOC(bytes, self->error);
    store_u32(bytes, count);
    return LKS_OK;
}

/* Where the writer's schema has a layout that footers declare, that stays, unless an extension type
 * needs another. */
static lks_status declare_layout(const applier *self, const column_traits *traits,
                                 const field *stored, arrow_layout *layout)
{
    const arrow_description *arrow = &traits->arrow;
    TRY(extend_metadata(self, arrow, &layout->metadata));
    bool is_free = layout->kind == LAYOUT_PLAIN ||
                   (type_is_variable(stored->type) &&
                    (layout->kind == LAYOUT_VIEW || traits_are_opaque(traits)));
    if (!traits->file || !is_free)
        return LKS_OK;
    layout->kind = arrow->kind;
    layout->size = arrow->size;
    if (arrow->index_type == TYPE_NULL || !type_is_variable(stored->type))
        return LKS_OK;
    layout->children = arena_copy(self->memory, layout, sizeof *layout);
    TRY_ALLOC(layout->children, self->error);
    layout->kind = LAYOUT_DICTIONARY;
    layout->index_type = arrow->index_type;
    return LKS_OK;
}

static lks_status plan_leaf(applier *self, column_traits *traits, arrow_layout *layout)
{
    leaf_plan *leaf = self->next_leaf++;
    const annotation *type = leaf->field->annotation;
    leaf->has_unknown_order = type && type->is_opaque && type->logical != LOGICAL_BSON;
    if (layout->kind != LAYOUT_DICTIONARY || !type_is_variable(leaf->field->type))
        return LKS_OK;
    /* pyarrow reads it back as a dictionary array, which it cannot make from the delta encodings.
     */
    leaf->rival = leaf->fallback;
    if (layout->is_ordered)
        TRY(traits_need_categories(&traits->categories, self->plan->context->memory, self->memory,
                                   self->error));
    leaf->categories = traits->unordered_categories;
    leaf->needs_dictionary |= leaf->categories && leaf->tries_dictionary;
    if (!traits->categories)
        return LKS_OK;
    if (!index_type_holds(layout->index_type, traits->categories->entries.count))
        layout->index_type = TYPE_INT32;
    traits->declared_index = layout->index_type;
    leaf->categories = traits->categories;
    leaf->tries_dictionary = leaf->needs_dictionary = layout->is_ordered = true;
    return LKS_OK;
}

static lks_status check_partition(const column_traits *traits, const field *key, lks_error *error)
{
    if (!traits_are_opaque(traits))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "partition_by: \"%s\" has a logical or extension type, which a folder's name "
                "cannot keep",
                key->name);
}

static lks_status apply_to_field(applier *self, column_traits *traits, field *stored,
                                 arrow_layout *layout);

/* The layouts start as copies of those that were given. */
static lks_status apply_to_children(applier *self, column_traits *traits, field *parent,
                                    arrow_layout *layout)
{
    bool is_indirect = layout != layout_of_values(layout);
    size_t count = is_indirect ? 1 : parent->child_count;
    layout->children = arena_copy(self->memory, layout->children, count * sizeof *layout);
    TRY_ALLOC(layout->children, self->error);
    if (is_indirect)
        return apply_to_children(self, traits, parent, layout->children);
    for (size_t i = 0; i < count; i++) {
        field *child = &parent->children[i];
        TRY(child->origin == ORIGIN_PARTITION
                ? check_partition(&traits->children[i], child, self->error)
                : apply_to_field(self, &traits->children[i], child, &layout->children[i]));
    }
    return LKS_OK;
}

static lks_status apply_to_field(applier *self, column_traits *traits, field *stored,
                                 arrow_layout *layout)
{
    stored->annotation = traits->annotation;
    if (traits->is_json && layout->kind == LAYOUT_DICTIONARY) {
        stored->is_json = true;
        layout->kind = LAYOUT_PLAIN;
    }
    if (traits->has_id && !stored->has_id) {
        stored->has_id = true;
        stored->id = traits->id;
    }
    TRY(declare_layout(self, traits, stored, layout));
    return type_is_nested(stored->type) ? apply_to_children(self, traits, stored, layout)
                                        : plan_leaf(self, traits, layout);
}

lks_status traits_apply(column_traits *traits, write_plan *plan, const arrow_layout *given,
                        arena *memory, const arrow_layout **declared, lks_error *error)
{
    applier self = {plan, plan->leaves, memory, error};
    arrow_layout *layout = arena_copy(memory, given, sizeof *given);
    TRY_ALLOC(*declared = layout, error);
    TRY(apply_to_children(&self, traits, &plan->stored, layout));
    assert(self.next_leaf == plan->leaves + plan->leaf_count);
    return LKS_OK;
}

lks_status traits_check_applied(const column_traits *traits, const field *stored, lks_error *error)
{
    if (traits->annotation != stored->annotation &&
        (stored->annotation || traits->annotation->is_opaque))
        return FAIL(error, LKS_ERROR_SCHEMA,
                    "\"%s\" has another logical type than in the writer's earlier rows; write "
                    "these with a writer of their own",
                    stored->name);
    TRY(traits_check_index(traits, error));
    for (size_t i = 0; i < stored->child_count; i++)
        TRY(traits_check_applied(&traits->children[i], &stored->children[i], error));
    return LKS_OK;
}
