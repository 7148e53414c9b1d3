/* Parsing one column chunk's entry in a footer. */
#include "parquet/metadata.h"

#include "parquet/statistics.h"
#include "parquet/thrift.h"

#include <assert.h>
#include <inttypes.h>

enum { MAGIC_SIZE = 4 };
#define DICTIONARY_ENCODINGS (1U << ENCODING_PLAIN_DICTIONARY | 1U << ENCODING_RLE_DICTIONARY)
#define LEVEL_ENCODINGS (1U << ENCODING_RLE | 1U << ENCODING_BIT_PACKED)

typedef struct chunk_entry {
    column_chunk *chunk;
    int64_t physical, data_offset, dictionary_offset;
    bool has_page_counts, is_encrypted, is_elsewhere;
} chunk_entry;

static uint64_t read_size(thrift *in, thrift_type type)
{
    int64_t size = thrift_integer(in, type);
    return (uint64_t)MAX(size, 0);
}

/* Of a part that a chunk can be read without. Dremio once kept other things under some such ids. */
static uint64_t read_optional_size(thrift *in, thrift_type type)
{
    int64_t size = thrift_optional_integer(in, type, 0);
    return (uint64_t)MAX(size, 0);
}

static uint32_t encoding_bit(int64_t number)
{
    return 1U << (number >= 0 && number < 31 ? number : 31);
}

static uint32_t read_encodings(thrift *in, thrift_type type)
{
    thrift_type element;
    uint32_t encodings = 0;
    for (size_t left = thrift_list(in, type, &element); left > 0; left--)
        encodings |= encoding_bit(thrift_integer(in, element));
    return encodings;
}

static bool are_dictionary_encodings(uint32_t encodings)
{
    return encodings != 0 && (encodings & ~DICTIONARY_ENCODINGS) == 0;
}

/* The encodings of the data pages, from the counts of pages by kind. */
static uint32_t read_page_counts(thrift *in, thrift_type type, size_t *dictionary_pages)
{
    *dictionary_pages = 0;
    uint32_t encodings = 0;
    for (size_t left = thrift_struct_list(in, type); left > 0; left--) {
        int64_t members[4] = {0};
        for (thrift_field member = {0}; thrift_next_field(in, &member);) {
            if (member.id >= 1 && member.id <= 3)
                members[member.id] = thrift_integer(in, member.type);
            else
                thrift_skip(in, member.type);
        }
        uint32_t used = members[1] == PAGE_DICTIONARY ? 0 : encoding_bit(members[2]);
        *dictionary_pages += used & DICTIONARY_ENCODINGS ? (size_t)members[3] : 0;
        encodings |= used;
    }
    return encodings;
}

static void read_size_statistics(thrift *in, column_chunk *chunk)
{
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        if (member.id == 1 && thrift_is_integer(member.type))
            chunk->string_bytes = (int64_t)read_size(in, member.type);
        else
            thrift_skip(in, member.type);
    }
}

static void read_metadata_member(thrift *in, thrift_field member, chunk_entry *entry)
{
    column_chunk *chunk = entry->chunk;
    switch (member.id) {
    case 1:
        entry->physical = thrift_integer(in, member.type);
        break;
    case 2:
        chunk->encodings = read_encodings(in, member.type);
        break;
    case 4:
        chunk->codec = (codec)thrift_integer(in, member.type);
        break;
    case 5:
        chunk->value_count = read_size(in, member.type);
        break;
    case 6:
        chunk->uncompressed_size = read_size(in, member.type);
        break;
    case 7:
        chunk->pages.size = read_size(in, member.type);
        break;
    case 9:
        entry->data_offset = thrift_integer(in, member.type);
        break;
    case 11:
        entry->dictionary_offset = thrift_optional_integer(in, member.type, 0);
        break;
    case 12:
        if (thrift_enter(in, member.type))
            statistics_read(in, &chunk->statistics);
        break;
    case 13:
        if (!thrift_is_struct_list(in, member.type)) {
            thrift_skip(in, member.type);
            break;
        }
        entry->has_page_counts = true;
        chunk->only_dictionary =
            are_dictionary_encodings(read_page_counts(in, member.type, &chunk->dictionary_pages));
        break;
    case 14:
    case 15:
        *(member.id == 14 ? &chunk->bloom_filter.offset : &chunk->bloom_filter.size) =
            read_optional_size(in, member.type);
        break;
    case 16:
        if (thrift_enter(in, member.type))
            read_size_statistics(in, chunk);
        break;
    default:
        thrift_skip(in, member.type);
    }
}

static void read_entry(thrift *in, chunk_entry *entry)
{
    column_chunk *chunk = entry->chunk;
    uint64_t *positions[] = {&chunk->offset_index.offset, &chunk->offset_index.size,
                             &chunk->column_index.offset, &chunk->column_index.size};
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        if (member.id == 1 && member.type == THRIFT_BINARY) {
            entry->is_elsewhere = thrift_binary(in, member.type).size > 0;
        } else if (member.id == 3 && member.type == THRIFT_STRUCT) {
            for (thrift_field inner = {0}; thrift_next_field(in, &inner);)
                read_metadata_member(in, inner, entry);
        } else if (member.id >= 4 && member.id <= 7) {
            *positions[member.id - 4] = read_optional_size(in, member.type);
        } else {
            entry->is_encrypted |= member.id == 8 || member.id == 9;
            thrift_skip(in, member.type);
        }
    }
}

static bool lies_within(extent part, uint64_t data_end)
{
    return part.offset >= MAGIC_SIZE && part.offset <= data_end &&
           part.size <= data_end - part.offset;
}

/* Fills in where things are, and forgets optional parts that cannot be there. */
static void locate_parts(const chunk_entry *entry, uint64_t data_end)
{
    column_chunk *chunk = entry->chunk;
    /* Some writers put 0 for a dictionary that is not there, and for the data of an empty chunk. */
    bool starts_with_dictionary =
        entry->dictionary_offset >= MAGIC_SIZE &&
        (entry->dictionary_offset < entry->data_offset || entry->data_offset == 0);
    chunk->pages.offset =
        (uint64_t)(starts_with_dictionary ? entry->dictionary_offset : entry->data_offset);
    chunk->has_bloom_filter_size = chunk->bloom_filter.size > 0;
    if (!chunk->has_bloom_filter_size)
        chunk->bloom_filter.size = data_end - chunk->bloom_filter.offset;
    extent *optional[] = {&chunk->offset_index, &chunk->column_index, &chunk->bloom_filter};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (!lies_within(*optional[i], data_end))
            *optional[i] = (extent){0};
    }
}

static lks_status check_entry(const chunk_entry *entry, uint64_t data_end, lks_error *error)
{
    const column_chunk *chunk = entry->chunk;
    if (entry->is_encrypted)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "it is encrypted, which is not supported");
    if (entry->is_elsewhere)
        return FAIL(
            error, LKS_ERROR_UNSUPPORTED,
            "its data is in another file, as in a _metadata summary; open the folder instead");
    if (entry->physical != chunk->leaf->physical)
        return FAIL_CORRUPT(error, "its metadata is damaged");
    if (chunk->row_count == 0)
        return LKS_OK;
    if (!lies_within(chunk->pages, data_end))
        return FAIL_CORRUPT(error, "its pages lie outside the file, which is damaged or cut short");
    if (chunk->leaf->max_repetition == 0 && chunk->value_count != chunk->row_count)
        return FAIL_CORRUPT(error, "it has %" PRIu64 " values for %" PRIu64 " rows",
                            chunk->value_count, chunk->row_count);
    return LKS_OK;
}

static thrift entry_of(const parquet_footer *footer, size_t group, size_t leaf)
{
    assert(group < footer->row_group_count && leaf < footer->schema->leaf_count);
    thrift in = thrift_over(footer->bytes);
    in.at += ((const uint32_t *)
                  footer->chunk_offsets.data)[footer->row_groups[group].first_chunk + leaf];
    return in;
}

static bool find_member(thrift *in, int id, thrift_type type)
{
    for (thrift_field member = {0}; thrift_next_field(in, &member); thrift_skip(in, member.type)) {
        if (member.id == id)
            return member.type == type;
    }
    return false;
}

uint64_t parquet_footer_chunk_size(const parquet_footer *footer, size_t group, size_t leaf)
{
    thrift in = entry_of(footer, group, leaf);
    bool is_found = find_member(&in, 3, THRIFT_STRUCT) && find_member(&in, 7, THRIFT_I64);
    uint64_t size = is_found ? read_size(&in, THRIFT_I64) : 0;
    return MIN(size, footer->data_end);
}

lks_status parquet_footer_chunk(const parquet_footer *footer, size_t group, size_t leaf,
                                column_chunk *chunk, lks_error *error)
{
    *chunk = (column_chunk){.leaf = &footer->schema->leaves[leaf],
                            .row_count = footer->row_groups[group].row_count,
                            .string_bytes = COUNT_UNKNOWN,
                            .dictionary_pages = SIZE_MAX,
                            .statistics = statistics_absent()};
    thrift in = entry_of(footer, group, leaf);
    chunk_entry entry = {.chunk = chunk, .physical = -1};
    read_entry(&in, &entry);
    if (in.failed)
        entry.physical = -1;
    if (!entry.has_page_counts)
        chunk->only_dictionary = are_dictionary_encodings(chunk->encodings & ~LEVEL_ENCODINGS);
    locate_parts(&entry, footer->data_end);
    lks_status status = check_entry(&entry, footer->data_end, error);
    if (status == LKS_OK)
        return LKS_OK;
    return error_prefix(error, status, "column \"%s\", row group %zu", chunk->leaf->path, group);
}
