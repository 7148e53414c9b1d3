#include "column/value_public.h"
#include "expr/filter.h"

static bool ignores_case(const lks_filter *filter)
{
    return filter->ignore_case || filter->collation == lks_collation_ignore_case();
}

bool filter_is_serializable(const lks_filter *filter)
{
    if (!filter)
        return true;
    if (filter->kind == LKS_FILTER_CALLBACK || (filter->collation && !ignores_case(filter)))
        return false;
    for (size_t i = 0; i < filter->child_count; i++) {
        if (!filter_is_serializable(filter->children[i]))
            return false;
    }
    return true;
}

static void add_column(text_builder *text, const lks_operand *column)
{
    text_add_string(text, column->allow_missing ? "if_present(" : "");
    if (column->depth == 0 && strpbrk(column->name, ".\"`")) {
        /* Only binding can tell whether this is one column's name, or a path. */
        text_add_string(text, "column(");
        text_add_quoted(text, (lks_str){column->name, strlen(column->name)}, '\'');
        text_add_string(text, ")");
    } else if (column->depth == 0) {
        text_add_name(text, column->name);
    }
    for (size_t i = 0; i < column->depth; i++) {
        text_add(text, ".", i > 0);
        text_add_name(text, column->path[i]);
    }
    text_add(text, ")", column->allow_missing);
}

static void add_operand(text_builder *text, const lks_operand *column)
{
    if (column->truncate == LKS_PERIOD_DAY)
        text_add_string(text, "date(");
    else if (column->truncate)
        text_format(text, "date_trunc('%s', ", period_name(column->truncate));
    add_column(text, column);
    text_add(text, ")", column->truncate != LKS_PERIOD_NONE);
}

static void add_subject(text_builder *text, const lks_filter *leaf)
{
    add_operand(text, &leaf->column);
    if (!ignores_case(leaf) && leaf->collation)
        text_format(text, " COLLATE %s", leaf->collation->name);
    else if (ignores_case(leaf) && leaf->kind != LKS_FILTER_LIKE)
        text_add_string(text, " COLLATE NOCASE");
}

static void add_value_after(text_builder *text, const char *words, const lks_value *scalar)
{
    text_add_string(text, words);
    public_value_add_text(text, scalar);
}

static void add_test(text_builder *text, const lks_filter *leaf)
{
    const lks_value *values = leaf->values;
    text_add_string(text, leaf->kind == LKS_FILTER_STARTS_WITH ? "starts_with(" : "");
    add_subject(text, leaf);
    switch (leaf->kind) {
    case LKS_FILTER_BETWEEN:
        add_value_after(text, " BETWEEN ", &values[0]);
        add_value_after(text, " AND ", &values[1]);
        break;
    case LKS_FILTER_IN:
        add_value_after(text, " IN ",
                        &(lks_value){LKS_VALUE_LIST, .as.list = {values, leaf->value_count}});
        break;
    case LKS_FILTER_IS_NULL:
        text_add_string(text, " IS NULL");
        break;
    case LKS_FILTER_LIKE:
        add_value_after(text, ignores_case(leaf) ? " ILIKE " : " LIKE ", &values[0]);
        if (leaf->value_count > 1)
            add_value_after(text, " ESCAPE ", &values[1]);
        break;
    case LKS_FILTER_STARTS_WITH:
        add_value_after(text, ", ", &values[0]);
        text_add_string(text, ")");
        break;
    default:
        text_format(text, " %s ", comparison_symbol(leaf->kind));
        if (leaf->value_count > 0)
            public_value_add_text(text, &values[0]);
        else
            add_operand(text, &leaf->other);
    }
}

static void add_callback(text_builder *text, const lks_filter_callback *callback)
{
    text_add_string(text, "callback(");
    for (size_t i = 0; i < callback->column_count; i++)
        text_format(text, "%s%s", i ? ", " : "", callback->columns[i]);
    text_add_string(text, ")");
}

/* How tightly a node binds: it needs parentheses in a place that asks for more. */
typedef enum { BINDS_OR, BINDS_AND, BINDS_NOT, BINDS_IS, BINDS_TEST } binding;

static binding binding_of(const lks_filter *node)
{
    if (node->kind == LKS_FILTER_NOT)
        return BINDS_NOT;
    if (node->kind == LKS_FILTER_IS_TRUE)
        return BINDS_IS;
    if (node->kind > LKS_FILTER_OR || node->child_count == 0)
        return BINDS_TEST;
    return node->kind == LKS_FILTER_AND ? BINDS_AND : BINDS_OR;
}

static void add_node(text_builder *text, const lks_filter *node, binding place)
{
    binding own = binding_of(node);
    bool is_and = node->kind == LKS_FILTER_AND;
    text_add(text, "(", own < place);
    switch (node->kind) {
    case LKS_FILTER_AND:
    case LKS_FILTER_OR:
        if (node->child_count == 0)
            text_add_string(text, is_and ? "TRUE" : "FALSE");
        for (size_t i = 0; i < node->child_count; i++) {
            text_add_string(text, i == 0 ? "" : is_and ? " AND " : " OR ");
            add_node(text, node->children[i], own);
        }
        break;
    case LKS_FILTER_NOT:
        text_add_string(text, "NOT ");
        add_node(text, node->children[0], own);
        break;
    case LKS_FILTER_IS_TRUE:
        add_node(text, node->children[0], BINDS_TEST);
        text_add_string(text, " IS TRUE");
        break;
    case LKS_FILTER_NULL:
        text_add_string(text, "NULL");
        break;
    case LKS_FILTER_CALLBACK:
        add_callback(text, &node->callback);
        break;
    default:
        add_test(text, node);
    }
    text_add(text, ")", own < place);
}

void filter_render(text_builder *text, const lks_filter *filter)
{
    add_node(text, filter ? filter : &(lks_filter){.kind = LKS_FILTER_AND}, BINDS_OR);
}
