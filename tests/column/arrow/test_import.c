/* Arrow arrays that no well-behaved producer exports. The Python tests cover the valid ones. */
#include "support/check.h"

#include "column/arrow/import.h"

#include <stdlib.h>

static void keep_schema(struct ArrowSchema *schema)
{
    (void)schema;
}

#define SCHEMA(text, ...)                                     \
    (struct ArrowSchema)                                      \
    {                                                         \
        .format = (text), .release = keep_schema, __VA_ARGS__ \
    }
#define ARRAY(rows, ...)                                                          \
    (struct ArrowArray)                                                           \
    {                                                                             \
        .length = (rows), .n_buffers = COUNT_OF(((const void *[]){__VA_ARGS__})), \
        .buffers = (const void *[])                                               \
        {                                                                         \
            __VA_ARGS__                                                           \
        }                                                                         \
    }

/* Imports the whole array, and counts its nulls. */
static lks_status import(const struct ArrowSchema *schema, const struct ArrowArray *array,
                         size_t *nulls, lks_error *error)
{
    lks_context *context;
    TRY(lks_context_open(&context, NULL, error));
    arena memory = {0};
    field column;
    arrow_layout layout;
    vector values = {0};
    lks_status status = arrow_import_schema(schema, &memory, &column, &layout, error);
    if (status == LKS_OK)
        status = arrow_import_check(&column, &layout, array, error);
    if (status == LKS_OK)
        status = vector_init(&values, &column, context, error);
    if (status == LKS_OK)
        status = arrow_import_borrow(
            &values, (arrow_slice){&layout, array, 0, (size_t)array->length}, error);
    if (nulls)
        *nulls = values.null_count;
    vector_free(&values);
    arena_free(&memory);
    lks_context_close(context);
    return status;
}

static void malformed_formats_are_refused(void **state)
{
    (void)state;
    lks_error error;
    static const char *const formats[] = {
        "",       "t",       "ts",          "tsu", "ttx",  "tDs:",          "d:",  "d:5", "d:0,0",
        "d:39,0", "d:5,0,7", "d:5,0,128,1", "w:0", "w:-1", "w:99999999999", "+w:", "ii"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        CHECK_FAILS(import(&SCHEMA(formats[i]), NULL, NULL, &error), LKS_ERROR_UNSUPPORTED,
                    "format");
    CHECK_FAILS(import(&SCHEMA("+l"), NULL, NULL, &error), LKS_ERROR_ARGUMENT, "children");

    struct ArrowSchema *child;
    struct ArrowSchema endless = SCHEMA("+l", .n_children = 1, .children = &child);
    child = &endless;
    CHECK_FAILS(import(&endless, NULL, NULL, &error), LKS_ERROR_LIMIT, "nested");
}

static void an_array_of_another_shape_is_refused(void **state)
{
    (void)state;
    lks_error error;
    struct ArrowArray numbers = ARRAY(1, NULL, (int32_t[]){1});
    CHECK_OK(import(&SCHEMA("i"), &numbers, NULL, &error));
    CHECK_FAILS(import(&SCHEMA("u"), &numbers, NULL, &error), LKS_ERROR_ARGUMENT, "buffers");
    CHECK_FAILS(import(&SCHEMA("i", .dictionary = &SCHEMA("u")), &numbers, NULL, &error),
                LKS_ERROR_ARGUMENT, "dictionary");

    struct ArrowArray parent = ARRAY(2, NULL);
    parent.n_children = 1;
    parent.children = (struct ArrowArray *[]){&numbers};
    struct ArrowSchema *members[] = {&SCHEMA("i")};
    CHECK_FAILS(import(&SCHEMA("+s", .n_children = 1, .children = members), &parent, NULL, &error),
                LKS_ERROR_ARGUMENT, "shorter");
}

static void offsets_codes_and_views_are_checked(void **state)
{
    (void)state;
    lks_error error;
    struct ArrowArray text = ARRAY(2, NULL, (int32_t[]){0, 900, 2}, "ab");
    CHECK_FAILS(import(&SCHEMA("u"), &text, NULL, &error), LKS_ERROR_ARGUMENT, "a string");
    struct ArrowArray views =
        ARRAY(1, NULL, (int32_t[]){13, 0, 0, 4}, "sixteen letters.", (int64_t[]){16});
    CHECK_FAILS(import(&SCHEMA("vu"), &views, NULL, &error), LKS_ERROR_ARGUMENT, "a string");

    struct ArrowArray numbers = ARRAY(1, NULL, (int32_t[]){1});
    struct ArrowArray codes = ARRAY(2, NULL, (int8_t[]){0, -1});
    codes.dictionary = &numbers;
    CHECK_FAILS(import(&SCHEMA("c", .dictionary = &SCHEMA("i")), &codes, NULL, &error),
                LKS_ERROR_ARGUMENT, "code");

    struct ArrowArray lists = ARRAY(1, NULL, (int32_t[]){0, 2});
    lists.n_children = 1;
    lists.children = (struct ArrowArray *[]){&numbers};
    struct ArrowSchema *items[] = {&SCHEMA("i")};
    CHECK_FAILS(import(&SCHEMA("+l", .n_children = 1, .children = items), &lists, NULL, &error),
                LKS_ERROR_ARGUMENT, "an offset");
}

/* Under AddressSanitizer, this also shows that nothing past a bitmap's last byte is read. */
static void bitmaps_of_any_length_and_offset_need_no_padding(void **state)
{
    (void)state;
    lks_error error;
    for (size_t rows = 1; rows < 3000; rows += 61) {
        size_t offset = rows % 11;
        size_t size = divide_up(offset + rows, 8);
        uint8_t *bits = malloc(size);
        assert_non_null(bits);
        memset(bits, 0xFF, size);
        bit_set(bits, offset + rows - 1, false);
        struct ArrowArray flags = ARRAY((int64_t)rows, bits, bits);
        flags.offset = (int64_t)offset;
        flags.null_count = -1;
        size_t nulls = 0;
        CHECK_OK(import(&SCHEMA("b"), &flags, &nulls, &error));
        assert_int_equal(nulls, 1);
        free(bits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_formats_are_refused),
        cmocka_unit_test(an_array_of_another_shape_is_refused),
        cmocka_unit_test(offsets_codes_and_views_are_checked),
        cmocka_unit_test(bitmaps_of_any_length_and_offset_need_no_padding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
