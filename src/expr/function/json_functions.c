/* Functions of JSON text and of variants. Text is parsed whole, so that a bad document is always an
 * error. A path is parsed as the call is bound. Each run of a kernel has a
 * reader as its workspace. */
#include "expr/bind/binder.h"
#include "expr/function/json_path.h"
#include "expr/function/json_text.h"
#include "expr/function/variant.h"

/* The setting: what is wanted of the part that the path leads to. */
enum { AS_JSON, AS_TEXT, EXISTENCE, ARRAY_LENGTH, VALIDITY };

/* `step` is room for an index. */
static json_path path_at(const kernel_call *call, size_t row, json_step *step)
{
    if (call->node->prepared)
        return *(const json_path *)call->node->prepared;
    if (call->node->argument_count == 1)
        return (json_path){0};
    *step = (json_step){.has_index = true, .index = ARGUMENT_AT(int64_t, call, 1, row)};
    return (json_path){step, 1};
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
    const json *document = NULL;
    json_step step;
    json_path path = path_at(call, row, &step);
    lks_status status = json_parse(call->workspace, text, NULL, &document, NULL);
    if (status == LKS_OK)
        return give_part(call, row, json_path_follow(document, &path));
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

static lks_status give_variant_part(kernel_call *call, size_t row)
{
    int64_t wanted = call->node->setting;
    variant part;
    json_step step;
    json_path path = path_at(call, row, &step);
    TRY(variant_start(call->workspace, call->arguments[0].values, row_of(call, 0, row), &part));
    bool is_null = variant_is_null(&part);
    TRY(variant_follow(call->workspace, &path, &part));
    if (wanted == EXISTENCE && !is_null) {
        bit_set(call->result->values.data, row, !variant_is_missing(&part));
    } else if (is_null || (wanted == AS_TEXT ? variant_is_null : variant_is_missing)(&part)) {
        give_null(call, row);
    } else {
        return variant_add_text(call->workspace, &part, wanted == AS_TEXT, &call->scratch);
    }
    return LKS_OK;
}

static lks_status inspect_variant(kernel_call *call, size_t row)
{
    const variant_reader *reader = call->workspace;
    call->scratch.size = 0;
    lks_status status = give_variant_part(call, row);
    if (status == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(call->error);
    if (status != LKS_OK)
        return fail_row(call, row, status, reader->problem);
    return call->scratch.size > 0 ? add_text(call, call->scratch.data, call->scratch.size) : LKS_OK;
}

static lks_status inspect_variants(kernel_call *call)
{
    variant_reader reader = {.text_limit = MAX_MADE_TEXT};
    call->workspace = &reader;
    lks_status status = for_each_row(call, inspect_variant);
    call->workspace = NULL;
    variant_reader_free(&reader);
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

static lks_status resolve_variant(call_binding *call)
{
    const field *type = call->arguments[0]->type;
    if (!field_is_variant(type))
        return FAIL(call->binder->error, LKS_ERROR_QUERY,
                    "%s is neither JSON text nor a variant; for a field, write s.name",
                    field_type_name(type).text);
    return resolve_path(call);
}

const function variant_cast_function = {"json", .variant = AS_JSON, .all_rows = inspect_variants,
                                        .may_fail = true};

#define OF_VARIANTS .all_rows = inspect_variants, .resolve = resolve_variant, .may_fail = true
#define OF_TEXT .all_rows = inspect_rows, .resolve = resolve_path, .may_fail = true

const function json_functions[] = {
    {"json_extract ->", "sc", TYPE_STRING, AS_JSON, OF_TEXT},
    {"json_extract ->", "si", TYPE_STRING, AS_JSON, OF_TEXT},
    {"json_extract_string ->>", "sc", TYPE_STRING, AS_TEXT, OF_TEXT},
    {"json_extract_string ->>", "si", TYPE_STRING, AS_TEXT, OF_TEXT},
    {"json_exists", "sc", TYPE_BOOL, EXISTENCE, OF_TEXT},
    {"json_array_length", "s?c", TYPE_INT64, ARRAY_LENGTH, OF_TEXT},
    {"json_valid", "s", TYPE_BOOL, VALIDITY, OF_TEXT},
    {"json_extract ->", "rc", TYPE_STRING, AS_JSON, OF_VARIANTS},
    {"json_extract ->", "ri", TYPE_STRING, AS_JSON, OF_VARIANTS},
    {"json_extract_string ->>", "rc", TYPE_STRING, AS_TEXT, OF_VARIANTS},
    {"json_extract_string ->>", "ri", TYPE_STRING, AS_TEXT, OF_VARIANTS},
    {"json_exists", "rc", TYPE_BOOL, EXISTENCE, OF_VARIANTS},
    {0}};
