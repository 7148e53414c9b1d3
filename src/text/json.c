#include "text/json.h"

#include <assert.h>
#include <setjmp.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

/* Room for the deepest schema, at four levels of JSON to each of its own. */
enum { MAX_JSON_DEPTH = 400 };
enum { SIZE_HEADER = 16, SPARE_NODES = 256 };
#define NOWHERE SIZE_MAX

typedef struct open_container {
    json *node;
    json **tail;
} open_container;

typedef struct tree_builder {
    json_reader *reader;
    yajl_handle parser;
    lks_str source, key;
    const char *last_key;
    json_member_test may_drop;
    size_t lone_half; /* the offset of the next half of a surrogate pair that stands alone */
    json_visitor visit;
    void *argument;
    json *root;
    size_t depth, node_count;
    open_container *stack;
    lks_status status; /* why a callback stopped the parse; LKS_OK at `last_key` */
    lks_error *error;
    jmp_buf out_of_memory;
} tree_builder;

/* yajl does not check its allocations, so a failed one jumps out of it. All that it holds is in an
 * arena, and nothing leaks. */
static void *parser_allocate(void *argument, size_t size)
{
    tree_builder *tree = argument;
    char *block = arena_array(&tree->reader->parser, 1, SIZE_HEADER + size);
    if (!block)
        longjmp(tree->out_of_memory, 1);
    store_u64(block, size);
    return block + SIZE_HEADER;
}

static void *parser_reallocate(void *argument, void *old, size_t size)
{
    void *block = parser_allocate(argument, size);
    if (old)
        memcpy(block, old, MIN(size, load_u64((char *)old - SIZE_HEADER)));
    return block;
}

static void parser_free(void *argument, void *block)
{
    (void)argument;
    (void)block;
}

static int proceed(tree_builder *tree, lks_status status)
{
    tree->status = status;
    return status == LKS_OK;
}

/* Text with escapes is in a buffer that yajl reuses. */
static bool make_stable(tree_builder *tree, lks_str *text)
{
    if ((uintptr_t)text->data - (uintptr_t)tree->source.data < tree->source.size)
        return true;
    text->data = arena_copy(&tree->reader->nodes, text->data, text->size);
    return text->data != NULL;
}

static json *add_node(tree_builder *tree, json_kind kind, lks_str text)
{
    json *node = tree->node_count < SPARE_NODES ? &tree->reader->spare[tree->node_count++]
                                                : ARENA_NEW(&tree->reader->nodes, json, 1);
    if (!node)
        return NULL;
    *node = (json){.kind = kind, .key = tree->key, .text = text};
    tree->key = (lks_str){0};
    if (tree->depth == 0) {
        tree->root = node;
    } else {
        *tree->stack[tree->depth - 1].tail = node;
        tree->stack[tree->depth - 1].tail = &node->next;
    }
    return node;
}

static int finish_value(tree_builder *tree)
{
    if (tree->depth > 0 || !tree->visit)
        return 1;
    lks_status status = tree->visit(tree->argument, tree->root, tree->error);
    arena_reset(&tree->reader->nodes);
    tree->node_count = 0;
    return proceed(tree, status);
}

static int add_scalar(tree_builder *tree, json_kind kind, lks_str text)
{
    if (!make_stable(tree, &text) || !add_node(tree, kind, text))
        return proceed(tree, FAIL_MEMORY(tree->error));
    return finish_value(tree);
}

static int on_null(void *argument)
{
    tree_builder *tree = argument;
    if (!add_node(tree, JSON_NULL, (lks_str){0}))
        return proceed(tree, FAIL_MEMORY(tree->error));
    return finish_value(tree);
}

static int on_boolean(void *argument, int truth)
{
    const char *word = truth ? "true" : "false";
    return add_scalar(argument, JSON_BOOL, (lks_str){word, strlen(word)});
}

static int on_number(void *argument, const char *text, size_t size)
{
    tree_builder *tree = argument;
    bool is_last = tree->last_key && tree->depth == 1 && str_is(tree->key, tree->last_key);
    return add_scalar(tree, JSON_NUMBER, (lks_str){text, size}) && !is_last;
}

typedef enum { NO_HALF, HIGH_HALF, LOW_HALF } surrogate;
enum { ESCAPE_SIZE = sizeof "\\ud800" - 1 };

/* What the escape at `at` stands for, if its digits are valid. */
static surrogate surrogate_at(lks_str text, size_t at)
{
    if (at + ESCAPE_SIZE > text.size || memcmp(text.data + at, "\\u", 2) != 0 ||
        (text.data[at + 2] | 0x20) != 'd' || text.data[at + 3] < '8')
        return NO_HALF;
    return (text.data[at + 3] | 0x20) < 'c' ? HIGH_HALF : LOW_HALF;
}

/* A log has a backslash every few bytes, and seldom a `\u`. This loop becomes vector code. */
static bool may_escape_a_number(lks_str text)
{
    uint8_t found = 0;
    for (size_t at = 1; at < text.size; at++)
        found |= (text.data[at - 1] == '\\') & (text.data[at] == 'u');
    return found;
}

/* The offset of the first half without its other, from `at`, or NOWHERE. */
static size_t find_lone_half(lks_str text, size_t at)
{
    while (at < text.size) {
        const char *escape = memchr(text.data + at, '\\', text.size - at);
        if (!escape)
            break;
        at = (size_t)(escape - text.data);
        surrogate half = surrogate_at(text, at);
        if (half == LOW_HALF ||
            (half == HIGH_HALF && surrogate_at(text, at + ESCAPE_SIZE) != LOW_HALF))
            return at;
        at += half == HIGH_HALF ? 2 * ESCAPE_SIZE : 2;
    }
    return NOWHERE;
}

/* Whether the string that was just read has one. yajl has then made another character of it, or
 * bytes that are not UTF-8. */
static bool has_lone_half(const tree_builder *tree)
{
    return tree->lone_half != NOWHERE && tree->lone_half < yajl_get_bytes_consumed(tree->parser);
}

static int refuse_lone_half(tree_builder *tree)
{
    return proceed(tree, FAIL(tree->error, LKS_ERROR_CORRUPT,
                              "its JSON has half of a surrogate pair, which is no character, at "
                              "byte %zu",
                              tree->lone_half));
}

static bool is_dispensable(const tree_builder *tree)
{
    return tree->may_drop && tree->depth >= 2 &&
           tree->may_drop(tree->stack[1].node->key,
                          tree->depth == 2 ? tree->key : tree->stack[2].node->key);
}

static int on_string(void *argument, const unsigned char *text, size_t size)
{
    tree_builder *tree = argument;
    if (!has_lone_half(tree))
        return add_scalar(tree, JSON_STRING, (lks_str){(const char *)text, size});
    if (!is_dispensable(tree))
        return refuse_lone_half(tree);
    tree->lone_half = find_lone_half(tree->source, yajl_get_bytes_consumed(tree->parser));
    return on_null(tree);
}

static int on_key(void *argument, const unsigned char *text, size_t size)
{
    tree_builder *tree = argument;
    if (has_lone_half(tree))
        return refuse_lone_half(tree);
    tree->key = (lks_str){(const char *)text, size};
    return make_stable(tree, &tree->key) || proceed(tree, FAIL_MEMORY(tree->error));
}

static const char *position(const tree_builder *tree)
{
    return tree->source.data + yajl_get_bytes_consumed(tree->parser);
}

static int begin_container(tree_builder *tree, json_kind kind)
{
    if (tree->depth == MAX_JSON_DEPTH)
        return proceed(tree, FAIL(tree->error, LKS_ERROR_LIMIT,
                                  "its JSON is nested more than %d deep", MAX_JSON_DEPTH));
    json *node = add_node(tree, kind, (lks_str){position(tree) - 1, 0});
    if (!node)
        return proceed(tree, FAIL_MEMORY(tree->error));
    tree->stack[tree->depth++] = (open_container){node, &node->first};
    return 1;
}

static int on_object(void *argument)
{
    return begin_container(argument, JSON_OBJECT);
}

static int on_array(void *argument)
{
    return begin_container(argument, JSON_ARRAY);
}

static int on_end(void *argument)
{
    tree_builder *tree = argument;
    assert(tree->depth > 0);
    json *node = tree->stack[--tree->depth].node;
    node->text.size = (size_t)(position(tree) - node->text.data);
    return finish_value(tree);
}

static const yajl_callbacks CALLBACKS = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

static lks_status run_parser(tree_builder *tree)
{
    yajl_alloc_funcs allocator = {parser_allocate, parser_reallocate, parser_free, tree};
    tree->parser = yajl_alloc(&CALLBACKS, &allocator, tree);
    if (tree->visit)
        yajl_config(tree->parser, yajl_allow_multiple_values, 1);
    yajl_status outcome =
        yajl_parse(tree->parser, (const unsigned char *)tree->source.data, tree->source.size);
    if (outcome == yajl_status_error)
        return FAIL(tree->error, LKS_ERROR_CORRUPT, "it is not valid JSON, near byte %zu",
                    yajl_get_bytes_consumed(tree->parser));
    if (outcome == yajl_status_ok)
        outcome = yajl_complete_parse(tree->parser);
    if (outcome == yajl_status_error)
        return FAIL(tree->error, LKS_ERROR_CORRUPT, "its JSON is cut short");
    return tree->status;
}

static lks_status build(tree_builder *tree)
{
    tree->lone_half = may_escape_a_number(tree->source) ? find_lone_half(tree->source, 0) : NOWHERE;
    arena_reset(&tree->reader->nodes);
    arena_reset(&tree->reader->parser);
    if (!tree->reader->spare)
        TRY_ALLOC(tree->reader->spare = malloc(SPARE_NODES * sizeof(json)), tree->error);
    if (setjmp(tree->out_of_memory))
        return FAIL_MEMORY(tree->error);
    return run_parser(tree);
}

lks_status json_parse(json_reader *reader, lks_str text, const char *last_key, const json **result,
                      lks_error *error)
{
    open_container stack[MAX_JSON_DEPTH];
    tree_builder tree = {
        .reader = reader, .source = text, .last_key = last_key, .stack = stack, .error = error};
    lks_status status = build(&tree);
    *result = status == LKS_OK ? tree.root : NULL;
    return status;
}

lks_status json_parse_each(json_reader *reader, lks_str text, json_member_test may_drop,
                           json_visitor visit, void *argument, lks_error *error)
{
    open_container stack[MAX_JSON_DEPTH];
    tree_builder tree = {.reader = reader,
                         .source = text,
                         .may_drop = may_drop,
                         .visit = visit,
                         .argument = argument,
                         .stack = stack,
                         .error = error};
    return build(&tree);
}

void json_reader_free(json_reader *reader)
{
    arena_free(&reader->nodes);
    arena_free(&reader->parser);
    free(reader->spare);
    reader->spare = NULL;
}

static lks_status copy_node(const json *from, arena *memory, json **result, lks_error *error)
{
    json *node = *result = ARENA_NEW(memory, json, 1);
    TRY_ALLOC(node, error);
    size_t text_size = from->first ? 0 : from->text.size;
    node->kind = from->kind;
    node->key = (lks_str){arena_copy(memory, from->key.data, from->key.size), from->key.size};
    node->text = (lks_str){arena_copy(memory, from->text.data, text_size), text_size};
    TRY_ALLOC(node->key.data, error);
    TRY_ALLOC(node->text.data, error);
    json **tail = &node->first;
    for (const json *child = from->first; child; child = child->next) {
        TRY(copy_node(child, memory, tail, error));
        tail = &(*tail)->next;
    }
    return LKS_OK;
}

lks_status json_keep(const json *node, arena *memory, const json **result, lks_error *error)
{
    json *copy = NULL;
    TRY(copy_node(node, memory, &copy, error));
    *result = copy;
    return LKS_OK;
}

const json *json_get(const json *object, const char *key)
{
    if (!object || object->kind != JSON_OBJECT)
        return NULL;
    lks_str wanted = {key, strlen(key)};
    for (const json *member = object->first; member; member = member->next) {
        if (str_equal(member->key, wanted))
            return member->kind == JSON_NULL ? NULL : member;
    }
    return NULL;
}

const json *json_first(const json *container)
{
    return container ? container->first : NULL;
}

size_t json_count(const json *container)
{
    size_t count = 0;
    for (const json *item = json_first(container); item; item = item->next)
        count++;
    return count;
}

bool json_to_integer(const json *node, int64_t *result)
{
    if (!node || node->kind != JSON_NUMBER)
        return false;
    bool is_negative = node->text.data[0] == '-';
    int64_t number = 0;
    for (size_t i = is_negative; i < node->text.size; i++) {
        int digit = node->text.data[i] - '0';
        if (digit < 0 || digit > 9 || MUL_OVERFLOWS(number, 10, &number) ||
            ADD_OVERFLOWS(number, is_negative ? -digit : digit, &number))
            return false;
    }
    *result = number;
    return true;
}

lks_str json_get_string(const json *object, const char *key)
{
    const json *member = json_get(object, key);
    return member && member->kind == JSON_STRING ? member->text : (lks_str){0};
}

void json_add_string(text_builder *text, lks_str string)
{
    static const char escaped[] = "\"\\\b\f\n\r\t";
    size_t copied = 0;
    text_add(text, "\"", 1);
    for (size_t at = 0; at < string.size; at++) {
        uint8_t byte = (uint8_t)string.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        text_add(text, string.data + copied, at - copied);
        const char *known = memchr(escaped, byte, sizeof escaped - 1);
        if (known)
            text_format(text, "\\%c", "\"\\bfnrt"[known - escaped]);
        else
            text_format(text, "\\u%04X", byte);
        copied = at + 1;
    }
    text_add(text, string.data + copied, string.size - copied);
    text_add(text, "\"", 1);
}
