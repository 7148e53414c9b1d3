#include "parquet/read/dictionary_page.h"

#include "parquet/read/decoder.h"

static lks_status check_count(const parquet_leaf *leaf, size_t size, size_t count, lks_error *error)
{
    size_t smallest = leaf->width ? leaf->width : sizeof(uint32_t);
    if ((leaf->physical == PHYSICAL_BOOLEAN ? divide_up(count, 8) : count * smallest) > size)
        return FAIL_CORRUPT(error, "a dictionary of %zu bytes claims %zu values", size, count);
    return LKS_OK;
}

static lks_status decode_entries(const parquet_leaf *leaf, lks_bytes bytes, size_t count,
                                 workspace *scratch, vector *entries, lks_error *error)
{
    TRY(check_count(leaf, bytes.size, count, error));
    decoder plain = {0};
    TRY(decoder_start(&plain, leaf, ENCODING_PLAIN, bytes, count, error));
    workspace_reuse(scratch, SPARE_ENTRIES, &entries->values);
    vector_clear(entries);
    TRY(vector_reserve(entries, count, error));
    if (type_is_variable(entries->field->type)) {
        workspace_reuse(scratch, SPARE_ENTRY_BYTES, &entries->bytes);
        TRY(vector_reserve_bytes(entries, bytes.size, error));
    }
    while (entries->length < count) {
        selection block = select_all(MIN(count - entries->length, (size_t)KERNEL_BLOCK));
        TRY(decoder_read(&plain, &block, NULL, scratch, entries, error));
        TRY(vector_commit(entries, block.count, NULL, 0, error));
    }
    return LKS_OK;
}

static lks_status decompress_entries(const page_source *source, const page_header *header,
                                     lks_bytes stored, size_t count, workspace *scratch,
                                     vector *entries, lks_error *error)
{
    const parquet_leaf *leaf = source->chunk->leaf;
    size_t likely_size = leaf->width * count;
    if (leaf->width == 0 && count > 0)
        likely_size = header->uncompressed_size * count / header->value_count * 5 / 4 + 4 * KIB;
    buffer room = {0};
    workspace_reuse(scratch, SPARE_DICTIONARY_PAGE, &room);
    lks_status status = LKS_ERROR_CORRUPT;
    /* The likely start of the page, and then, if that was too short, all of it. */
    for (int attempt = count == header->value_count; attempt < 2 && status == LKS_ERROR_CORRUPT;
         attempt++) {
        lks_bytes plain = stored;
        status = page_decompress(source, header, attempt == 0 ? likely_size : SIZE_MAX,
                                 &scratch->codecs, &room, &plain, error);
        if (status == LKS_OK)
            status = decode_entries(leaf, plain, count, scratch, entries, error);
    }
    workspace_keep(scratch, SPARE_DICTIONARY_PAGE, &room);
    buffer_free(&room);
    return status;
}

lks_status dictionary_page_read(page_source *source, extent page, const field *column,
                                size_t most_entries, workspace *scratch, dictionary **result,
                                lks_error *error)
{
    page_header header;
    TRY(page_read_header(source, page.offset, page.size > 0 ? page.offset + page.size : 0, &header,
                         error));
    if (header.type != PAGE_DICTIONARY)
        return LKS_OK;
    if (page.size > 0 && header.header_size + header.stored_size > page.size)
        return FAIL_CORRUPT(error, "its dictionary overlaps its data pages");
    if (header.values != ENCODING_PLAIN && !encoding_uses_dictionary(header.values))
        return FAIL_CORRUPT(error, "a dictionary has the %s encoding",
                            encoding_name(header.values));
    TRY(check_count(source->chunk->leaf, header.uncompressed_size, header.value_count, error));
    page_body body;
    dictionary *made;
    TRY(page_read_body(source, page.offset, &header, &body, error));
    TRY(dictionary_new(&made, column, scratch->context, error));
    lks_status status =
        decompress_entries(source, &header, body.values, MIN(header.value_count, most_entries),
                           scratch, &made->entries, error);
    if (status == LKS_OK)
        *result = made;
    else
        shared_release(&made->head);
    return status;
}
