#include "writer/metadata/json_edit.h"

#include <yajl/yajl_gen.h>

void json_edit_free(json_editor *editor)
{
    json_reader_free(&editor->reader);
    arena_free(&editor->memory);
}

json *json_edit_copy(json_editor *editor, const json *node)
{
    const json *copy;
    if (json_keep(node, &editor->memory, &copy, NULL) == LKS_OK)
        return (json *)copy;
    editor->failed = true;
    return &editor->stand_in;
}

json *json_edit_parse(json_editor *editor, lks_bytes text)
{
    const json *root;
    lks_error error;
    lks_status status = json_parse(&editor->reader, (lks_str){(const char *)text.data, text.size},
                                   NULL, &root, &error);
    editor->original = root;
    editor->failed |= status == LKS_ERROR_MEMORY;
    return root && root->kind == JSON_OBJECT ? json_edit_copy(editor, root) : NULL;
}

static bool print_string(yajl_gen out, lks_str text)
{
    return yajl_gen_string(out, (const unsigned char *)text.data, text.size) == yajl_gen_status_ok;
}

static bool print_node(yajl_gen out, const json *node)
{
    if (node->kind == JSON_STRING)
        return print_string(out, node->text);
    if (node->kind == JSON_NULL)
        return yajl_gen_null(out) == yajl_gen_status_ok;
    if (node->kind < JSON_STRING) /* it copies the source text, whatever that is */
        return yajl_gen_number(out, node->text.data, node->text.size) == yajl_gen_status_ok;
    bool is_object = node->kind == JSON_OBJECT;
    bool fits = (is_object ? yajl_gen_map_open : yajl_gen_array_open)(out) == yajl_gen_status_ok;
    for (const json *child = node->first; fits && child; child = child->next)
        fits = (!is_object || print_string(out, child->key)) && print_node(out, child);
    return fits &&
           (is_object ? yajl_gen_map_close : yajl_gen_array_close)(out) == yajl_gen_status_ok;
}

static void add_printed(void *text, const char *part, size_t size)
{
    text_add(text, part, size);
}

lks_status json_edit_print(json_editor *editor, const json *node, lks_bytes *text, lks_error *error)
{
    yajl_gen out = editor->failed ? NULL : yajl_gen_alloc(NULL);
    TRY_ALLOC(out, error);
    text_builder printed = {0};
    yajl_gen_config(out, yajl_gen_print_callback, add_printed, &printed);
    bool fits = print_node(out, node);
    yajl_gen_free(out);
    *text = (lks_bytes){NULL, printed.size};
    if (fits && !printed.failed)
        text->data = arena_copy(&editor->memory, printed.data, printed.size);
    text_free(&printed);
    if (!fits)
        return FAIL(error, LKS_ERROR_LIMIT, "its JSON is nested too deep");
    TRY_ALLOC(text->data, error);
    return LKS_OK;
}

json *json_member(const json *object, const char *key)
{
    json_cursor members = json_cursor_over(object, NULL);
    return json_cursor_find(&members, key);
}

bool json_is_same(const json *a, const json *b)
{
    if (!a || !b || a->kind != b->kind)
        return a == b;
    if (a->kind <= JSON_STRING)
        return a->kind == JSON_NULL || str_equal(a->text, b->text);
    const json *left = a->first, *right = b->first;
    for (; left && right; left = left->next, right = right->next) {
        if ((a->kind == JSON_OBJECT && !str_equal(left->key, right->key)) ||
            !json_is_same(left, right))
            return false;
    }
    return !left && !right;
}

void json_remove(json *object, const char *key)
{
    json *member = json_member(object, key);
    if (!member)
        return;
    json **link = &object->first;
    while (*link != member)
        link = &(*link)->next;
    *link = member->next;
}

void json_set_string(json *node, const char *text)
{
    if (node)
        *node = (json){JSON_STRING, node->key, {text, strlen(text)}, .next = node->next};
}

void json_set_empty_array(json *node)
{
    if (node)
        *node = (json){JSON_ARRAY, node->key, {"[]", 2}, .next = node->next};
}

json **json_end(json *container)
{
    json **link = &container->first;
    while (*link)
        link = &(*link)->next;
    return link;
}

json_cursor json_cursor_over(const json *container, const char *key)
{
    bool suits = container && container->kind == (key ? JSON_ARRAY : JSON_OBJECT);
    json *first = suits ? container->first : NULL;
    return (json_cursor){first, first, key};
}

json *json_cursor_find(json_cursor *cursor, const char *name)
{
    for (json *start = cursor->next, *node = start; node && name;) {
        lks_str own = cursor->key ? json_get_string(node, cursor->key) : node->key;
        cursor->next = node->next ? node->next : cursor->first;
        if (own.data && str_is(own, name))
            return node;
        node = cursor->next == start ? NULL : cursor->next;
    }
    return NULL;
}
