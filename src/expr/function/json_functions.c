/* Functions of JSON text. Each parses its row's document whole, so that a bad one is always an
 * error, and follows a path that was parsed as the call was bound. Each run of a kernel has a
 * reader as its workspace. */
#include "expr/bind/binder.h"
#include "expr/function/json_path.h"
#include "expr/function/json_text.h"

/* The setting: what is wanted of the part that the path leads to. */
enum { AS_JSON, AS_TEXT, EXISTENCE, ARRAY_LENGTH, VALIDITY };

static const json *find_part(const kernel_call *call, size_t row, const json *document)
{
    if (call->node->prepared)
        return json_path_follow(document, call->node->prepared);
    if (call->node->argument_count == 1)
        return document;
    json_step step = {.has_index = true, .index = ARGUMENT_AT(int64_t, call, 1, row)};
    return json_path_follow(document, &(json_path){&step, 1});
}

static lks_status give_part(kernel_call *call, size_t row, const json *part)
{
    int64_t wanted = call->node->setting;
    if (wanted == EXISTENCE || wanted == VALIDITY) {
        bit_set(call->result->values.data, row, part != NULL);
    } else if (!part || (wanted == AS_TEXT && part->kind == JSON_NULL)) {
        give_null(call, row);
    } else if (wanted == ARRAY_LENGTH) {
        RESULT_AT(int64_t, call, row) = 0;
        for (const json *item = part->first; item && part->kind == JSON_ARRAY; item = item->next)
            RESULT_AT(int64_t, call, row)++;
    } else if (wanted == AS_TEXT && part->kind == JSON_STRING) {
        return add_text(call, part->text.data, part->text.size);
    } else {
        call->scratch.size = 0;
        json_add_compact(&call->scratch, part);
        return call->scratch.failed ? FAIL_MEMORY(call->error)
                                    : add_text(call, call->scratch.data, call->scratch.size);
    }
    return LKS_OK;
}

static lks_status inspect(kernel_call *call, size_t row)
{
    lks_bytes bytes = text_at(call, 0, row);
    lks_str text = {(const char *)bytes.data, bytes.size};
    const json *document;
    lks_status status = json_parse(call->workspace, text, NULL, &document, NULL);
    if (status == LKS_OK)
        return give_part(call, row, find_part(call, row, document));
    if (status != LKS_ERROR_CORRUPT) /* again, for the message */
        return json_parse(call->workspace, text, NULL, &document, call->error) == status
                   ? status
                   : FAIL_MEMORY(call->error);
    if (call->node->setting == VALIDITY)
        return give_part(call, row, NULL);
    return fail_row(call, row, LKS_ERROR_QUERY, "it is not valid JSON; json_valid tests for that");
}

static lks_status inspect_rows(kernel_call *call)
{
    json_reader reader = {0};
    call->workspace = &reader;
    lks_status status = for_each_row(call, inspect);
    call->workspace = NULL;
    json_reader_free(&reader);
    return status;
}

static lks_status resolve_path(call_binding *call)
{
    call->type.is_json = call->setting == AS_JSON;
    if (call->count == 1 || !bound_is_string_constant(call->arguments[1]))
        return LKS_OK;
    json_path *path = ARENA_NEW(call->binder->memory, json_path, 1);
    TRY_ALLOC(path, call->binder->error);
    call->prepared = path;
    lks_bytes text = call->arguments[1]->constant.bytes;
    return json_path_parse((lks_str){(const char *)text.data, text.size}, call->binder->memory,
                           path, call->binder->error);
}

#define INSPECTING .all_rows = inspect_rows, .resolve = resolve_path, .may_fail = true

const function json_functions[] = {
    {"json_extract ->", "sc", TYPE_STRING, AS_JSON, INSPECTING},
    {"json_extract ->", "si", TYPE_STRING, AS_JSON, INSPECTING},
    {"json_extract_string ->>", "sc", TYPE_STRING, AS_TEXT, INSPECTING},
    {"json_extract_string ->>", "si", TYPE_STRING, AS_TEXT, INSPECTING},
    {"json_exists", "sc", TYPE_BOOL, EXISTENCE, INSPECTING},
    {"json_array_length", "s?c", TYPE_INT64, ARRAY_LENGTH, INSPECTING},
    {"json_valid", "s", TYPE_BOOL, VALIDITY, INSPECTING},
    {0}};
