/* Applying a writer's options to the leaves of a plan. */
#include "column/names.h"
#include "expr/syntax/lexer.h"
#include "parquet/write/plan.h"

enum { DEFAULT_PAGE_ROWS = 16384, MOST_PAGE_ROWS = 1 << 24 };
#define DEFAULT_FALSE_POSITIVES 0.01

static const struct {
    const char *name;
    codec codec;
    int lowest, usual, highest; /* levels */
} codecs[] = {
    {"zstd", CODEC_ZSTD, -7, 1, 22},       {"snappy", CODEC_SNAPPY, 1, 1, 1},
    {"lz4", CODEC_LZ4_RAW, 1, 1, 12},      {"lz4_raw", CODEC_LZ4_RAW, 1, 1, 12},
    {"gzip", CODEC_GZIP, 1, 6, 12},        {"brotli", CODEC_BROTLI, 1, 4, 11},
    {"none", CODEC_UNCOMPRESSED, 0, 0, 0}, {"uncompressed", CODEC_UNCOMPRESSED, 0, 0, 0},
};

static lks_status choose_codec(write_plan *plan, const lks_write_options *options, lks_error *error)
{
    const char *name = options->compression ? options->compression : "zstd";
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (!names_match_any_case(name, codecs[i].name))
            continue;
        plan->codec = codecs[i].codec;
        plan->level = options->compression_level ? options->compression_level : codecs[i].usual;
        plan->adapts_effort = options->compression_level == 0 &&
                              (plan->codec == CODEC_ZSTD || plan->codec == CODEC_SNAPPY);
        if (plan->level >= codecs[i].lowest && plan->level <= codecs[i].highest)
            return LKS_OK;
        if (codecs[i].highest == 0)
            return FAIL(error, LKS_ERROR_ARGUMENT, "compression \"%s\" has no levels", name);
        return FAIL(error, LKS_ERROR_ARGUMENT, "the levels of %s go from %d to %d, not to %d", name,
                    codecs[i].lowest, codecs[i].highest, plan->level);
    }
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "unknown compression \"%s\"; use zstd, snappy, lz4, gzip, brotli or none", name);
}

/* Follows a path through structs, and through lists to the structs in them. */
static lks_status follow_path(const field *parent, const lks_operand *path, const field **found,
                              lks_error *error)
{
    for (size_t i = 0; i < path->depth; i++) {
        while (parent->type == TYPE_LIST || parent->type == TYPE_MAP)
            parent = parent->children;
        TRY(field_find_child(parent, path->path[i], found, error));
        if (!*found)
            return fail_unknown_column(parent, path->path[i], error);
        parent = *found;
    }
    return LKS_OK;
}

static lks_status find_field(const write_plan *plan, const char *name, arena *memory,
                             const field **found, lks_error *error)
{
    if (!name)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a column's name is NULL");
    TRY(field_find_child(&plan->stored, name, found, error));
    if (*found)
        return LKS_OK;
    lexer tokens;
    lks_operand path;
    if (lexer_start(&tokens, name, memory, NULL) != LKS_OK ||
        lexer_path(&tokens, &path, NULL) != LKS_OK || tokens.current.kind != TOKEN_END)
        return fail_unknown_column(&plan->stored, name, error);
    return follow_path(&plan->stored, &path, found, error);
}

static bool leaf_is_within(const leaf_plan *leaf, const field *ancestor)
{
    for (size_t i = 0; i < leaf->depth; i++) {
        if (leaf->path[i] == ancestor)
            return true;
    }
    return false;
}

static lks_status choose_blooms(write_plan *plan, const lks_write_options *options, arena *memory,
                                lks_error *error)
{
    double rate = options->bloom_false_positives;
    if (!(rate >= 0 && rate < 1))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a bloom filter's rate of false positives must lie between 0 and 1");
    plan->bloom_false_positives = rate > 0 ? rate : DEFAULT_FALSE_POSITIVES;
    for (size_t i = 0; i < options->bloom_count; i++) {
        const field *column = NULL;
        TRY(error_prefix(error, find_field(plan, options->bloom[i], memory, &column, error),
                         "bloom"));
        for (leaf_plan *leaf = plan->leaves; leaf < plan->leaves + plan->leaf_count; leaf++)
            leaf->has_bloom |= leaf->physical != PHYSICAL_BOOLEAN && leaf_is_within(leaf, column);
    }
    return LKS_OK;
}

#define PHYSICAL_BIT(type) (1u << PHYSICAL_##type)
#define INTEGERS (PHYSICAL_BIT(INT32) | PHYSICAL_BIT(INT64))
#define ANY_PHYSICAL (~0u)
#define ONLY(name) ENCODING_##name, ENCODING_##name

/* The pairs of encoding and type are those that pyarrow, DuckDB and Polars all read. */
static const struct encoding_choice {
    const char *name;
    unsigned physical_types;
    encoding fallback, rival;
    bool tries_dictionary, needs_dictionary;
} encoding_choices[] = {
    {"auto", ANY_PHYSICAL, ONLY(PLAIN), true, false},
    {"compact", INTEGERS, ENCODING_PLAIN, ENCODING_DELTA_BINARY_PACKED, true, false},
    {"compact", PHYSICAL_BIT(BYTE_ARRAY), ENCODING_PLAIN, ENCODING_DELTA_LENGTH_BYTE_ARRAY, true,
     false},
    {"compact", ANY_PHYSICAL, ONLY(PLAIN), true, false},
    {"plain", ANY_PHYSICAL, ONLY(PLAIN), false, false},
    {"dictionary", ~PHYSICAL_BIT(BOOLEAN), ONLY(PLAIN), true, true},
    {"delta", INTEGERS, ONLY(DELTA_BINARY_PACKED), false, false},
    {"delta", PHYSICAL_BIT(BYTE_ARRAY), ONLY(DELTA_BYTE_ARRAY), false, false},
    {"delta_length", PHYSICAL_BIT(BYTE_ARRAY), ONLY(DELTA_LENGTH_BYTE_ARRAY), false, false},
    {"byte_stream_split", PHYSICAL_BIT(FLOAT) | PHYSICAL_BIT(DOUBLE), ONLY(BYTE_STREAM_SPLIT),
     false, false},
};

static bool encoding_is_known(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(encoding_choices); i++) {
        if (names_match_any_case(name, encoding_choices[i].name))
            return true;
    }
    return false;
}

/* Returns whether the encoding suits the leaf. */
static bool set_encoding(const write_plan *plan, leaf_plan *leaf, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(encoding_choices); i++) {
        const struct encoding_choice *choice = &encoding_choices[i];
        if ((choice->physical_types >> leaf->physical & 1) &&
            names_match_any_case(name, choice->name)) {
            leaf->fallback = choice->fallback;
            leaf->rival = plan->codec == CODEC_UNCOMPRESSED ? choice->fallback : choice->rival;
            leaf->tries_dictionary = choice->tries_dictionary && leaf->physical != PHYSICAL_BOOLEAN;
            leaf->needs_dictionary = choice->needs_dictionary;
            return true;
        }
    }
    return false;
}

static lks_status choose_encoding(write_plan *plan, lks_key_value choice, arena *memory,
                                  lks_error *error)
{
    if (!encoding_is_known(choice.value))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "unknown encoding \"%s\"; use auto, compact, plain, dictionary, delta, "
                    "delta_length or byte_stream_split",
                    choice.value ? choice.value : "");
    const field *column = NULL;
    if (!choice.key || strcmp(choice.key, "*") != 0)
        TRY(error_prefix(error, find_field(plan, choice.key, memory, &column, error), "encoding"));
    bool suits_any = false;
    for (leaf_plan *leaf = plan->leaves; leaf < plan->leaves + plan->leaf_count; leaf++)
        suits_any |=
            (!column || leaf_is_within(leaf, column)) && set_encoding(plan, leaf, choice.value);
    if (column && !suits_any && column->origin != ORIGIN_PARTITION)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the encoding %s does not suit \"%s\", which is %s",
                    choice.value, choice.key, field_type_name(column).text);
    return LKS_OK;
}

static bool locate_key(const write_plan *plan, const field *column, sorting_key *key)
{
    for (key->column = 0; key->column < plan->column_count; key->column++) {
        const column_plan *owner = &plan->columns[key->column];
        for (size_t i = 0; i < owner->leaf_count; i++) {
            key->leaf = owner->first_leaf + i;
            const leaf_plan *leaf = &plan->leaves[key->leaf];
            if (leaf->field == column)
                return leaf->max_repetition == 0 && leaf->order != SORT_UNDEFINED;
        }
    }
    return false;
}

/* Takes one key of an ordering. Returns its column, or NULL if it is anything else. */
static const field *parse_key(const write_plan *plan, lexer *tokens, sorting_key *key)
{
    lks_operand path;
    const field *column = NULL;
    if (lexer_path(tokens, &path, NULL) != LKS_OK ||
        follow_path(&plan->stored, &path, &column, NULL) != LKS_OK)
        return NULL;
    key->descending = !lexer_accept(tokens, "ASC") && lexer_accept(tokens, "DESC");
    key->nulls_first = lexer_accept(tokens, "NULLS") && !lexer_accept(tokens, "LAST") &&
                       lexer_accept(tokens, "FIRST");
    return tokens->current.kind == TOKEN_END || lexer_accept(tokens, ",") ? column : NULL;
}

static lks_status choose_sorting(write_plan *plan, const char *text, arena *memory,
                                 lks_error *error)
{
    lexer tokens;
    TRY(error_prefix(error, lexer_start(&tokens, text, memory, error), "sorted_by"));
    while (tokens.current.kind != TOKEN_END) {
        sorting_key key = {0};
        const field *column = parse_key(plan, &tokens, &key);
        if (column && column->origin == ORIGIN_PARTITION)
            continue;
        if (!column || !locate_key(plan, column, &key))
            break;
        TRY_PUSH(memory, plan->sorted_by, plan->sorted_by_count, key, error);
    }
    return LKS_OK;
}

lks_status write_plan_configure(write_plan *plan, const lks_write_options *options, arena *memory,
                                lks_error *error)
{
    plan->page_rows =
        options->page_rows ? MIN(options->page_rows, MOST_PAGE_ROWS) : DEFAULT_PAGE_ROWS;
    TRY(choose_codec(plan, options, error));
    TRY(choose_blooms(plan, options, memory, error));
    TRY(choose_encoding(plan, (lks_key_value){"*", "auto"}, memory, error));
    for (size_t i = 0; i < options->encoding_count; i++)
        TRY(choose_encoding(plan, options->encodings[i], memory, error));
    return options->sorted_by ? choose_sorting(plan, options->sorted_by, memory, error) : LKS_OK;
}
