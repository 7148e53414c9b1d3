/* The input is the size of a variant's metadata in one byte, the metadata, and an encoded value. */
#include "expr/function/variant.h"
#include "column/value_text.h"
#include "support.h"
#include "text/utf8.h"

static void write_part(variant_reader *reader, variant part, const json_path *path)
{
    text_builder text = {0};
    reader->problem = NULL;
    lks_status status = variant_follow(reader, path, &part);
    if (status == LKS_OK && !variant_is_missing(&part))
        status = variant_add_text(reader, &part, path->count > 1, &text);
    lks_bytes written = {(const uint8_t *)text_view(&text), text.size};
    REQUIRE(status == LKS_OK ? utf8_valid_prefix(written) == written.size : !!reader->problem);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || *data == 0 || *data >= size)
        return 0;
    variant_reader reader = {.text_limit = 64 * KIB, .metadata = {data + 1, *data}};
    variant whole = {.encoded = {data + 1 + *data, size - 1 - *data}};
    json_step steps[] = {{true, true, {"a", 1}, 0}, {true, true, {"b", 1}, -1}};
    for (size_t count = 0; count <= COUNT_OF(steps); count++)
        write_part(&reader, whole, &(json_path){steps, count});
    variant_reader_free(&reader);
    return 0;
}
