/* Each kind of node, and making equal nodes one. A node's *signature* is the bytes of all that
 * tells it from another, with its arguments by address. */
#include "expr/bind/binder.h"

/* Aliases and definitions are bound anew at each use, so the text's own limits are not enough. */
enum { MAX_VISITS = 4 * MAX_TREE_NODES, MAX_BINDING_DEPTH = 1000 };

typedef struct made_node {
    const bound_expression *node;
    bound_expression *unfolded; /* `node`, unless that is the constant that this came to */
} made_node;

static void add_signature(text_builder *text, const bound_expression *node)
{
    uint64_t numbers[] = {
        node->kind,   node->input,         (uint64_t)node->setting, (uintptr_t)node->function,
        node->is_try, node->type->is_json, node->argument_count,    node->constant.kind};
    text_add(text, numbers, sizeof numbers);
    if (node->kind == BOUND_INPUT)
        return;
    if (node->argument_count > 0)
        text_add(text, (const void *)node->arguments, node->argument_count * sizeof(void *));
    field_add_type_name(text, node->type);
    const value *constant = &node->constant;
    if (constant->kind == VALUE_BYTES)
        text_add(text, constant->bytes.data, constant->bytes.size);
    else if (constant->kind == VALUE_REAL)
        text_add(text, &constant->real, sizeof constant->real);
    else if (constant->kind != VALUE_NULL)
        text_add(text, &constant->wide,
                 constant->kind == VALUE_WIDE ? sizeof(int256) : sizeof(int128));
}

static lks_status make_node(binder *self, const bound_expression *model, made_node *entry)
{
    size_t count = model->argument_count;
    bound_expression *node = arena_copy(self->memory, model, sizeof *node);
    TRY_ALLOC(node, self->error);
    if (count > 0)
        TRY_ALLOC(node->arguments = arena_copy(self->memory, (const void *)model->arguments,
                                               count * sizeof(void *)),
                  self->error);
    if (node->kind != BOUND_INPUT)
        TRY_ALLOC(node->type = arena_copy(self->memory, model->type, sizeof(field)), self->error);
    node->reads_input = node->kind == BOUND_INPUT;
    node->may_fail = node->function && node->function->may_fail && !node->is_try;
    for (size_t i = 0; i < count; i++) {
        node->reads_input |= node->arguments[i]->reads_input;
        node->may_fail |= node->arguments[i]->may_fail;
    }
    node->identity = node;
    node->written = self->written;
    node->context = self->options->context;
    entry->node = entry->unfolded = node;
    /* One that fails stays as it is, since perhaps no row will need it. */
    value constant;
    bool folds = node->kind > BOUND_CONSTANT && !node->reads_input &&
                 !type_is_nested(node->type->type) &&
                 bound_fold(node, self->memory, &constant, NULL) == LKS_OK;
    return folds ? bind_constant(self, node->type, constant, &entry->node) : LKS_OK;
}

static lks_status find_or_make(binder *self, const bound_expression *model, lks_str signature,
                               const bound_expression **result)
{
    uint32_t number = text_index_find(&self->signatures, signature);
    if (number != TEXT_NOT_FOUND) {
        self->made[number].unfolded->is_shared = true;
        *result = self->made[number].node;
        return LKS_OK;
    }
    made_node entry;
    TRY(make_node(self, model, &entry));
    *result = entry.node;
    size_t count = self->signatures.count;
    TRY_PUSH(self->memory, self->made, count, entry, self->error);
    self->signatures.table_memory = self->memory;
    return text_index_add(&self->signatures, signature, self->memory, &number, self->error);
}

lks_status bind_node(binder *self, bound_expression *model, const text_builder *detail,
                     const bound_expression **result)
{
    text_builder text = {0};
    add_signature(&text, model);
    if (detail && detail->size > 0)
        text_add(&text, detail->data, detail->size);
    lks_status status = text.failed || (detail && detail->failed)
                            ? FAIL_MEMORY(self->error)
                            : find_or_make(self, model, (lks_str){text.data, text.size}, result);
    text_free(&text);
    return status;
}

lks_status bind_input(binder *self, size_t index, const field *type,
                      const bound_expression **result)
{
    return bind_node(self, &(bound_expression){BOUND_INPUT, type, .input = index}, NULL, result);
}

lks_status bind_constant(binder *self, const field *type, value constant,
                         const bound_expression **result)
{
    field plain = field_of_type(type);
    return bind_node(self, &(bound_expression){BOUND_CONSTANT, &plain, .constant = constant}, NULL,
                     result);
}

lks_status bind_condition(binder *self, const expression *node, const bound_expression **result)
{
    TRY(bind_expression(self, node, result));
    type_id type = (*result)->type->type;
    if (type == TYPE_BOOL || type == TYPE_NULL)
        return bind_cast_to(self, result, TYPE_BOOL);
    const char *name = expression_name(node, self->options->schema, self->memory);
    TRY_ALLOC(name, self->error);
    const char *quote = node->kind == EXPRESSION_COLUMN ? "\"" : "";
    error_format(self->error, LKS_ERROR_QUERY,
                 "%s%s%.200s%s is %s, not bool, so it must be compared with something",
                 *quote ? "column " : "", quote, name, quote,
                 field_type_name((*result)->type).text);
    return expression_blame(node, LKS_ERROR_QUERY, self->error);
}

static lks_status bind_logic(binder *self, const expression *node, const bound_expression **result)
{
    const field boolean = field_of_type(&(field){.type = TYPE_BOOL});
    size_t count = node->argument_count;
    const bound_expression **parts = ARENA_NEW(self->memory, const bound_expression *, count + 1);
    TRY_ALLOC(parts, self->error);
    for (size_t i = 0; i < count; i++)
        TRY(bind_condition(self, node->arguments[i], &parts[i]));
    if (node->kind == EXPRESSION_NOT)
        return bind_call(self, "not", parts, 1, result);
    bound_kind kind = node->kind == EXPRESSION_AND ? BOUND_AND : BOUND_OR;
    if (node->kind == EXPRESSION_IS_TRUE) {
        kind = BOUND_COALESCE;
        TRY(bind_constant(self, &boolean, (value){.kind = VALUE_INTEGER}, &parts[count++]));
    }
    return bind_node(self, &(bound_expression){kind, &boolean, parts, .argument_count = count},
                     NULL, result);
}

static lks_status bind_case(binder *self, const expression *node, const bound_expression **result)
{
    size_t pairs = node->argument_count / 2;
    const bound_expression **parts =
        ARENA_NEW(self->memory, const bound_expression *, 3 * pairs + 2);
    TRY_ALLOC(parts, self->error);
    const bound_expression **results = parts + 2 * pairs + 1;
    for (size_t i = 0; i < pairs; i++) {
        TRY(bind_condition(self, node->arguments[2 * i], &parts[2 * i]));
        TRY(bind_expression(self, node->arguments[2 * i + 1], &results[i]));
    }
    TRY(node->argument_count % 2
            ? bind_expression(self, node->arguments[2 * pairs], &results[pairs])
            : bind_literal(self, &(lks_value){0}, false, &results[pairs]));
    field type;
    TRY(bind_common_type(self, results, pairs + 1, &type));
    for (size_t i = 0; i <= pairs; i++)
        parts[MIN(2 * i + 1, 2 * pairs)] = results[i];
    return bind_node(self,
                     &(bound_expression){BOUND_CASE, &type, parts, .argument_count = 2 * pairs + 1},
                     NULL, result);
}

static lks_status bind_by_kind(binder *self, const expression *node,
                               const bound_expression **result)
{
    switch (node->kind) {
    case EXPRESSION_LITERAL:
        return bind_literal(self, &node->literal, node->is_float, result);
    case EXPRESSION_COLUMN:
        return self->bind_column(self, node, result);
    case EXPRESSION_CALL:
        return bind_written_call(self, node, result);
    case EXPRESSION_CAST:
        TRY(bind_expression(self, node->arguments[0], result));
        return bind_cast(self, result, node->type, node->is_try);
    case EXPRESSION_CASE:
        return bind_case(self, node, result);
    default:
        return (node->kind >= EXPRESSION_COMPARE ? bind_test_value : bind_logic)(self, node,
                                                                                 result);
    }
}

lks_status bind_expression(binder *self, const expression *node, const bound_expression **result)
{
    const expression *outer = self->written;
    self->written = node->text ? node : outer;
    bool is_too_large = ++self->depth > MAX_BINDING_DEPTH || ++self->visits > MAX_VISITS;
    lks_status status = is_too_large ? FAIL(self->error, LKS_ERROR_LIMIT,
                                            "the expression is more than %d operations deep, or "
                                            "has too many parts once its aliases are written out",
                                            MAX_BINDING_DEPTH)
                                     : bind_by_kind(self, node, result);
    self->depth--;
    self->written = outer;
    return expression_blame(node, status, self->error);
}
