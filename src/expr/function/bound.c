/* Walking and copying bound expressions. */
#include "expr/function/bound.h"

const bound_expression *bound_input(size_t index, const field *type, arena *memory)
{
    bound_expression input = {BOUND_INPUT, type, .input = index, .reads_input = true};
    return arena_copy(memory, &input, sizeof input);
}

const bound_expression *bound_null(const field *type, arena *memory)
{
    return arena_copy(memory, &(bound_expression){BOUND_CONSTANT, .type = type},
                      sizeof(bound_expression));
}

void bound_visit_inputs(const bound_expression *node, input_visitor visit, void *argument)
{
    if (node->kind == BOUND_INPUT)
        visit(argument, node);
    for (size_t i = 0; i < node->argument_count; i++)
        bound_visit_inputs(node->arguments[i], visit, argument);
}

static void mark_input(void *is_read, const bound_expression *input)
{
    ((bool *)is_read)[input->input] = true;
}

void bound_mark_inputs(const bound_expression *node, bool *is_read)
{
    bound_visit_inputs(node, mark_input, is_read);
}

lks_status bound_rewrite(const bound_expression *node, node_replacer replace, void *argument,
                         arena *memory, const bound_expression **result, lks_error *error)
{
    const bound_expression *replacement = NULL;
    if (node->reads_input)
        TRY(replace(argument, node, &replacement, error));
    if (replacement || !node->reads_input) {
        *result = replacement ? replacement : node;
        return LKS_OK;
    }
    bound_expression *copy = arena_copy(memory, node, sizeof *node);
    const bound_expression **arguments =
        ARENA_NEW(memory, const bound_expression *, node->argument_count);
    if (!copy || !arguments)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < node->argument_count; i++)
        TRY(bound_rewrite(node->arguments[i], replace, argument, memory, &arguments[i], error));
    copy->arguments = arguments;
    *result = copy;
    return LKS_OK;
}

typedef struct input_mover {
    const size_t *places;
    arena *memory;
} input_mover;

static lks_status move_input(void *argument, const bound_expression *node,
                             const bound_expression **replacement, lks_error *error)
{
    const input_mover *mover = argument;
    if (node->kind == BOUND_INPUT)
        TRY_ALLOC(*replacement = bound_input(mover->places[node->input], node->type, mover->memory),
                  error);
    return LKS_OK;
}

lks_status bound_move_inputs(const bound_expression *node, const size_t *places, arena *memory,
                             const bound_expression **result, lks_error *error)
{
    return bound_rewrite(node, move_input, &(input_mover){places, memory}, memory, result, error);
}
