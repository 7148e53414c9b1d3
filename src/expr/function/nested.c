/* Functions of lists, maps and structs. */
#include "expr/bind/binder.h"

static lks_status make_list(kernel_call *call, size_t row)
{
    for (size_t i = 0; i < call->node->argument_count; i++)
        TRY(vector_append_range(call->result->children, call->arguments[i].values,
                                row_of(call, i, row), 1, call->error));
    return LKS_OK;
}

static lks_status resolve_list(call_binding *call)
{
    field *item = ARENA_NEW(call->binder->memory, field, 1);
    TRY_ALLOC(item, call->binder->error);
    TRY(bind_common_type(call->binder, call->arguments, call->count, item));
    item->name = "element";
    call->type.children = item;
    call->type.child_count = 1;
    return LKS_OK;
}

const function nested_functions[] = {{"list_value", "?a*", TYPE_LIST, .each_row = make_list,
                                      .resolve = resolve_list, .takes_nulls = true},
                                     {0}};
