#include "support/check.h"

#include "parquet/arrow_metadata.h"

#include <stdlib.h>

/* A schema with a zoned timestamp and a list of durations. */
typedef struct example {
    field root, columns[2], item;
} example;

static void fill_as_read(example *schema)
{
    schema->item = (field){.name = "element", .type = TYPE_INT64};
    schema->columns[0] =
        (field){.name = "at", .type = TYPE_TIMESTAMP, .unit = UNIT_MICRO, .timezone = "UTC"};
    schema->columns[1] =
        (field){.name = "waits", .type = TYPE_LIST, .children = &schema->item, .child_count = 1};
    schema->root =
        (field){.name = "", .type = TYPE_STRUCT, .children = schema->columns, .child_count = 2};
}

static text_builder encode_example(void)
{
    lks_error error;
    example schema;
    fill_as_read(&schema);
    schema.columns[0].timezone = "Europe/Oslo";
    schema.item = (field){.name = "item", .type = TYPE_DURATION, .unit = UNIT_NANO};
    text_builder text = {0};
    CHECK_OK(arrow_metadata_encode(&schema.root, NULL, false, NULL, 0, &text, &error));
    return text;
}

/* From a copy of the exact size, so that a sanitizer sees any read past it. */
static void apply(const char *text, size_t size, example *schema, arena *memory)
{
    lks_error error;
    uint8_t *copy = malloc(size);
    assert_non_null(copy);
    memcpy(copy, text, size);
    CHECK_OK(arrow_metadata_apply((lks_bytes){copy, size}, &schema->root, memory, &error));
    free(copy);
}

static void zones_and_durations_are_restored_where_the_names_match(void **state)
{
    (void)state;
    arena memory = {0};
    text_builder text = encode_example();
    example schema;
    fill_as_read(&schema);
    apply(text.data, text.size, &schema, &memory);
    assert_string_equal(schema.columns[0].timezone, "Europe/Oslo");
    assert_true(schema.item.type == TYPE_DURATION && schema.item.unit == UNIT_NANO);

    fill_as_read(&schema);
    schema.columns[0].timezone = NULL;
    schema.columns[1].name = "counts";
    apply(text.data, text.size, &schema, &memory);
    assert_null(schema.columns[0].timezone);
    assert_int_equal(schema.item.type, TYPE_INT64);
    text_free(&text);
    arena_free(&memory);
}

static void damage_never_changes_how_values_are_stored(void **state)
{
    (void)state;
    arena memory = {0};
    text_builder text = encode_example();
    for (size_t at = 0; at < text.size; at++) {
        char original = text.data[at];
        for (const char *digit = "ABQg/=!"; *digit; digit++) {
            example schema;
            fill_as_read(&schema);
            text.data[at] = *digit;
            apply(text.data, *digit == '!' ? at + 1 : text.size, &schema, &memory);
            assert_true(schema.columns[0].type == TYPE_TIMESTAMP &&
                        schema.columns[0].unit == UNIT_MICRO);
            assert_true(field_width(&schema.item) == 8 && schema.item.unit <= UNIT_NANO);
        }
        text.data[at] = original;
    }
    text_free(&text);
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zones_and_durations_are_restored_where_the_names_match),
        cmocka_unit_test(damage_never_changes_how_values_are_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
