#include "table/iceberg/avro_file.h"

#include "parquet/thrift.h"

#include <libdeflate.h>

#define MAGIC "Obj\1"
#define BYTES_PER_CHECK (64 * KIB)

container container_new(memory_pool *pool)
{
    return (container){.decoder.pool = pool, .blocks.pool = pool};
}

void container_free(container *self)
{
    record_decoder_free(&self->decoder);
    inflater_free(&self->blocks);
    buffer_free(&self->bytes);
}

/* Avro's numbers are Thrift's. */
static lks_bytes take(thrift *in, int64_t size)
{
    if (size < 0 || size > in->end - in->at) {
        thrift_fail(in);
        size = 0;
    }
    in->at += size;
    return (lks_bytes){in->at - size, (size_t)size};
}

static lks_str take_text(thrift *in)
{
    lks_bytes bytes = take(in, thrift_zigzag(in));
    return (lks_str){(const char *)bytes.data, bytes.size};
}

static lks_status choose_codec(lks_str name, block_codec *kind, lks_error *error)
{
    *kind = str_is(name, "deflate")     ? PACKED_DEFLATE
            : str_is(name, "snappy")    ? PACKED_SNAPPY
            : str_is(name, "zstandard") ? PACKED_ZSTD
                                        : PACKED_NONE;
    if (*kind == PACKED_NONE && name.data && !str_is(name, "null"))
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "lakesift lacks its Avro codec \"%.*s\"",
                    STR_SHOWN(name));
    return LKS_OK;
}

static lks_status read_header(container *self, lks_error *error)
{
    thrift in = thrift_over((lks_bytes){self->bytes.data, self->size});
    if (!bytes_are(take(&in, strlen(MAGIC)), MAGIC))
        return FAIL(error, LKS_ERROR_CORRUPT, "it is not an Avro file");
    lks_str schema = {0}, packer = {0};
    self->spec_id = (lks_str){0};
    for (int64_t count; (count = thrift_zigzag(&in)) != 0;) {
        if (count < 0) /* a size in bytes follows */
            thrift_zigzag(&in);
        for (; count != 0 && !in.failed; count += count < 0 ? 1 : -1) {
            lks_str key = take_text(&in), text = take_text(&in);
            schema = str_is(key, "avro.schema") ? text : schema;
            packer = str_is(key, "avro.codec") ? text : packer;
            self->spec_id = str_is(key, "partition-spec-id") ? text : self->spec_id;
        }
    }
    self->sync = take(&in, AVRO_SYNC_SIZE).data;
    self->body = (lks_bytes){in.at, (size_t)(in.end - in.at)};
    if (in.failed || !schema.data)
        return FAIL(error, LKS_ERROR_CORRUPT, "its Avro header is damaged or cut short");
    TRY(choose_codec(packer, &self->codec, error));
    return record_decoder_use(&self->decoder, schema, error);
}

lks_status container_open(container *self, lks_store *store, const char *path, monitor *watch,
                          lks_error *error)
{
    TRY(store_read_all(store, path, NULL, self->blocks.pool, &self->bytes, &self->size, watch,
                       error));
    return store_blame(store, path, read_header(self, error), error);
}

/* Snappy's blocks end in a checksum of what they hold. */
static lks_status inflate_block(container *self, lks_bytes packed, size_t *size, lks_error *error)
{
    size_t trailer = self->codec == PACKED_SNAPPY ? MIN(sizeof(uint32_t), packed.size) : 0;
    packed.size -= trailer;
    TRY(inflater_run(&self->blocks, self->codec, packed, size, error));
    if (trailer && libdeflate_crc32(0, self->blocks.output.data, *size) !=
                       __builtin_bswap32(load_u32(packed.data + packed.size)))
        return FAIL(error, LKS_ERROR_CORRUPT, "a block of it fails its checksum");
    return LKS_OK;
}

lks_status container_visit(container *self, const record_visitor *visitor, monitor *watch,
                           lks_error *error)
{
    size_t unchecked = 0; /* pyiceberg gives each record a block */
    for (thrift in = thrift_over(self->body); in.at < in.end;) {
        int64_t count = thrift_zigzag(&in);
        lks_bytes packed = take(&in, thrift_zigzag(&in));
        lks_bytes sync = take(&in, AVRO_SYNC_SIZE);
        if (count < 0 || !bytes_equal(sync, (lks_bytes){self->sync, AVRO_SYNC_SIZE}))
            return FAIL(error, LKS_ERROR_CORRUPT, "it is damaged or cut short");
        size_t size = 0;
        if ((unchecked += packed.size) >= BYTES_PER_CHECK) {
            TRY(monitor_check(watch, error));
            unchecked = 0;
        }
        TRY(inflate_block(self, packed, &size, error));
        TRY(record_decoder_run(&self->decoder, self->blocks.output.data, size, (size_t)count,
                               visitor, error));
    }
    return LKS_OK;
}
