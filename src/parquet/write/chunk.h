/* Encoding one leaf of a row group, apart from where in the file it will lie. */
#ifndef LKS_PARQUET_WRITE_CHUNK_H
#define LKS_PARQUET_WRITE_CHUNK_H

#include "parquet/write/compressor_pool.h"
#include "parquet/write/statistics.h"

/* Consecutive pages, which one thread encodes. With no data pages it is the dictionary page. */
typedef struct chunk_part {
    span pages;
    sink bytes;
    atomic_bool is_encoded; /* from then on, `bytes` are for the file's writer to take */
} chunk_part;

typedef struct encoded_chunk {
    /* Optional. Any thread calls it, after it has encoded a large part. */
    void (*on_part)(void *argument);
    void *argument;

    atomic_bool has_parts; /* once set, other threads may look at them */
    arena memory;          /* of `parts` */
    buffer page_memory;
    chunk_part *parts;
    size_t part_count;
    page_plan *pages; /* their bounds are no longer valid */
    size_t page_count;
    page_plan dictionary_page; /* its sizes are 0 when there is none */
    encoding encoding;         /* of the values in every data page */
    size_t level_count;
    size_t text_size; /* the bytes of a BYTE_ARRAY's values, before encoding */
    leaf_summary summary;
    sink statistics, column_index;   /* Thrift structs; the index may be empty */
    sink bloom_header, bloom_bitset; /* both empty, or neither */
} encoded_chunk;

/* Uses idle threads too. `chunk` starts zeroed but for `on_part`, and must be freed even when this
 * fails. */
lks_status chunk_encode(encoded_chunk *chunk, const leaf_data *data, compressor_pool *compressors,
                        lks_error *error);
void encoded_chunk_free(encoded_chunk *chunk);

/* Fills the chunk's bloom filter with `values`, sized for how many of them are distinct. */
lks_status chunk_add_bloom(encoded_chunk *chunk, const leaf_values *values, const write_plan *plan,
                           lks_error *error);

#endif
