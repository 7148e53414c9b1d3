/* The Parquet format, from its footer down. A file is cut into *row groups*. Each has a *column
 * chunk* for each *leaf*, which is a column that is not nested, or the bottom of one that is. A
 * chunk is a run of compressed *pages*. The *footer* says where the chunks are, and has their
 * statistics. No byte of a file is trusted: each size and offset is checked before it is used.
 *
 * A wide file's footer is large, and a query needs little of it. So reading one only notes where
 * each chunk's entry is, and the entries are parsed when asked for. Messages leave the file's
 * name to the caller. */
#ifndef LKS_PARQUET_METADATA_H
#define LKS_PARQUET_METADATA_H

#include "column/value.h"
#include "parquet/schema.h"
#include "store/store.h"

#define MAX_FOOTER_SIZE GIB

typedef struct row_group {
    uint64_t first_row, row_count;
    size_t first_chunk; /* in the footer's `chunk_offsets` */
} row_group;

/* Does not change, and may be used from many threads. Release it through `head`. */
typedef struct parquet_footer {
    shared head;
    lks_object_info info; /* of the version that it was read from */
    parquet_schema *schema;
    const row_group *row_groups;
    size_t row_group_count;
    uint64_t row_count; /* the sum over the row groups */
    const metadata_entry *entries;
    size_t entry_count;
    const char *created_by;
    uint64_t data_end; /* where the footer starts */

    lks_bytes bytes;
    buffer storage, chunk_offsets;
    lks_bytes tail; /* the bytes just before the footer, if they were read along with it */
    arena memory;
} parquet_footer;

typedef struct footer_options {
    uint64_t cache_owner;   /* if it is not 0, files of equal schemas share one */
    bool int96_nanoseconds; /* where the file gives INT96 no unit */
} footer_options;

lks_status parquet_footer_read(const store_object *object, lks_context *context,
                               footer_options options, monitor *watch, parquet_footer **result,
                               lks_error *error);

/* The memory that it holds, apart from its schema. */
size_t parquet_footer_size(const parquet_footer *footer);

/* Where something lies in the file. A size of 0 is absent. */
typedef struct extent {
    uint64_t offset, size;
} extent;

/* As stored. Absent bytes have NULL data, and absent counts are COUNT_UNKNOWN. */
typedef struct raw_statistics {
    lks_bytes min, max, legacy_min, legacy_max;
    int64_t null_count, nan_count;
    int8_t min_is_exact, max_is_exact; /* 1, 0, or -1 when not stated */
} raw_statistics;

typedef struct column_chunk {
    const parquet_leaf *leaf;
    codec codec;
    uint32_t encodings;      /* a bit for each */
    bool only_dictionary;    /* every data page is known to use the dictionary */
    size_t dictionary_pages; /* the data pages that use it, or SIZE_MAX when not known */
    uint64_t row_count, value_count;
    uint64_t uncompressed_size;
    int64_t string_bytes; /* once decoded, or COUNT_UNKNOWN */
    extent pages, offset_index, column_index;
    extent bloom_filter;
    bool has_bloom_filter_size; /* if not, its `size` is all that could follow its offset */
    raw_statistics statistics;
} column_chunk;

lks_status parquet_footer_chunk(const parquet_footer *footer, size_t group, size_t leaf,
                                column_chunk *chunk, lks_error *error);

/* The `pages.size` of that chunk, for much less than parsing its entry. */
uint64_t parquet_footer_chunk_size(const parquet_footer *footer, size_t group, size_t leaf);

#endif
