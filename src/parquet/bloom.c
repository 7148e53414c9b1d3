#include "parquet/bloom.h"

#include "parquet/thrift.h"

bool bloom_block_contains(const uint8_t *block, uint64_t hash)
{
    uint32_t missing = 0;
    for (size_t word = 0; word < BLOOM_WORDS; word++)
        missing |= bloom_mask(hash, word) & ~load_u32(block + 4 * word);
    return missing == 0;
}

bool bloom_block_is_used(const uint8_t *block)
{
    for (size_t word = 0; word < BLOOM_WORDS; word++) {
        if (load_u32(block + 4 * word) == 0)
            return false;
    }
    return true;
}

bool bloom_header_parse(lks_bytes bytes, size_t *header_size, size_t *block_count)
{
    thrift in = thrift_over(bytes);
    size_t size = 0;
    int standard_choices = 0; /* of algorithm, hash and compression */
    for (thrift_field member = {0}; thrift_next_field(&in, &member);) {
        if (member.id == 1)
            size = thrift_count(&in, member.type, INT32_MAX);
        else if (member.id >= 2 && member.id <= 4)
            standard_choices += thrift_union_id(&in, member.type) == 1;
        else
            thrift_skip(&in, member.type);
    }
    *header_size = (size_t)(in.at - bytes.data);
    *block_count = size / BLOOM_BLOCK_SIZE;
    return !in.failed && standard_choices == 3 && size > 0 && size % BLOOM_BLOCK_SIZE == 0;
}
