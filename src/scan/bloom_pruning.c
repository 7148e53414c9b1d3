/* Ruling out a row group by its bloom filters. A filter has no checksum, and a wrong size sends
 * every probe to the wrong block, so its "no" needs support: the footer and the header agree on its
 * size, and the block is not blank. Failing that, it must hold the chunk's own min and max. */
#include "scan/group_plan.h"

#include "column/cast.h"
#include "parquet/bloom.h"
#include "parquet/stored_value.h"

#include <xxhash.h>

enum { HEADER_ROOM = 64, PROBES_BY_BLOCK = 16 };

typedef struct bloom_probe {
    prefetch *fetched;
    const column_chunk *chunk;
    const leaf_projection *leaf;
    bool has_header, holds_own_bounds;
    extent blocks;      /* empty when the filter is not usable */
    size_t probes_left; /* before it is fetched whole */
    lks_status *status;
    lks_error *error;
} bloom_probe;

static lks_status read_header(bloom_probe *probe)
{
    extent whole = probe->chunk->bloom_filter;
    const store_costs *costs = &probe->fetched->object->store->costs;
    extent first = {whole.offset, MIN(whole.size, (uint64_t)HEADER_ROOM)};
    lks_bytes bytes;
    TRY(prefetch_get(probe->fetched, whole.size <= costs->request_size ? whole : first, &bytes,
                     probe->error));
    size_t header_size;
    size_t block_count;
    if (bloom_header_parse(bytes, &header_size, &block_count)) {
        uint64_t size = header_size + block_count * BLOOM_BLOCK_SIZE;
        if (probe->chunk->has_bloom_filter_size ? size == whole.size : size <= whole.size)
            probe->blocks = (extent){whole.offset + header_size, size - header_size};
    }
    probe->has_header = true;
    probe->probes_left = costs->has_latency ? 1 : PROBES_BY_BLOCK;
    return LKS_OK;
}

/* A header is nearly always shorter than a block, which tells where the blocks are likely to be. */
static lks_status want_likely_block(bloom_probe *probe, uint64_t hash)
{
    extent whole = probe->chunk->bloom_filter;
    const store_costs *costs = &probe->fetched->object->store->costs;
    if (!costs->has_latency || whole.size <= costs->request_size)
        return LKS_OK;
    size_t index = bloom_block_index(hash, whole.size / BLOOM_BLOCK_SIZE);
    uint64_t offset = whole.offset + whole.size % BLOOM_BLOCK_SIZE + index * BLOOM_BLOCK_SIZE;
    return prefetch_want(probe->fetched, (extent){offset, BLOOM_BLOCK_SIZE}, probe->error);
}

static extent block_of(const bloom_probe *probe, uint64_t hash)
{
    size_t index = bloom_block_index(hash, probe->blocks.size / BLOOM_BLOCK_SIZE);
    return (extent){probe->blocks.offset + index * BLOOM_BLOCK_SIZE, BLOOM_BLOCK_SIZE};
}

/* False for a value that has several stored forms. */
static bool hash_value(const parquet_leaf *leaf, const value *scalar, uint64_t *hash)
{
    uint8_t room[STORED_SCALAR_SIZE];
    lks_bytes plain;
    if (scalar->kind == VALUE_NULL || !stored_value_write(leaf, scalar, room, &plain))
        return false;
    *hash = XXH64(plain.data, plain.size, 0);
    return true;
}

/* Gives the filter up if it lacks a bound that is not marked as inexact. */
static lks_status check_own_bounds(bloom_probe *probe)
{
    const parquet_leaf *leaf = probe->chunk->leaf;
    const raw_statistics *raw = &probe->chunk->statistics;
    value min = stored_value_read(leaf, raw->min), max = stored_value_read(leaf, raw->max);
    uint64_t hashes[2];
    size_t count = 0;
    if (raw->min_is_exact != 0 && hash_value(leaf, &min, &hashes[count]))
        count++;
    if (raw->max_is_exact != 0 && hash_value(leaf, &max, &hashes[count]))
        count++;
    for (size_t i = 0; i < count; i++)
        TRY(prefetch_want(probe->fetched, block_of(probe, hashes[i]), probe->error));
    probe->holds_own_bounds = true;
    for (size_t i = 0; i < count; i++) {
        lks_bytes block;
        TRY(prefetch_get(probe->fetched, block_of(probe, hashes[i]), &block, probe->error));
        probe->holds_own_bounds &= bloom_block_contains(block.data, hashes[i]);
    }
    if (!probe->holds_own_bounds)
        probe->blocks.size = 0;
    return LKS_OK;
}

/* A few probes read only their own blocks, which is far less than the filter. */
static lks_status test_hash(bloom_probe *probe, uint64_t hash, bool *may_contain)
{
    if (!probe->has_header) {
        TRY(want_likely_block(probe, hash));
        TRY(read_header(probe));
    }
    if (probe->blocks.size == 0)
        return LKS_OK;
    if (probe->probes_left-- == 0)
        TRY(prefetch_want(probe->fetched, probe->blocks, probe->error));
    lks_bytes block;
    TRY(prefetch_get(probe->fetched, block_of(probe, hash), &block, probe->error));
    if (bloom_block_contains(block.data, hash))
        return LKS_OK;
    bool is_supported = probe->chunk->has_bloom_filter_size && bloom_block_is_used(block.data);
    if (!is_supported && !probe->holds_own_bounds)
        TRY(check_own_bounds(probe));
    *may_contain = probe->blocks.size == 0;
    return LKS_OK;
}

static bool may_contain(void *argument, const value *candidate)
{
    bloom_probe *probe = argument;
    const parquet_leaf *stored = probe->chunk->leaf;
    value as_stored = *candidate;
    uint64_t hash;
    bool result = true;
    if (*probe->status == LKS_OK &&
        (!probe->leaf->needs_cast ||
         value_cast(candidate, probe->leaf->target, stored->field, &as_stored)) &&
        hash_value(stored, &as_stored, &hash))
        *probe->status = test_hash(probe, hash, &result);
    return result;
}

lks_status prune_by_bloom_filters(group_plan *plan, prefetch *fetched, bounds *by_slot,
                                  lks_error *error)
{
    const predicate *filter = plan->filter;
    lks_status status = LKS_OK;
    bloom_probe *probes = ARENA_NEW(&plan->memory, bloom_probe, filter->slot_count);
    TRY_ALLOC(probes, error);
    size_t count = 0;
    for (size_t i = 0; i < filter->slot_count; i++) {
        size_t slot = filter->slots[i];
        const leaf_projection *leaf = file_plan_flat_leaf(plan->file, slot);
        const column_chunk *chunk = &plan->chunks[plan->file->layout->first_part[slot]];
        if (!leaf || chunk->bloom_filter.size == 0)
            continue;
        /* With the bounds, values outside them are not probed. */
        if (stage_is_on(plan->file->setup, LKS_STAGE_STATISTICS))
            TRY(file_plan_bounds(plan->file, plan->group->index, slot, &plan->memory,
                                 &by_slot[slot], error));
        probes[count] = (bloom_probe){
            .fetched = fetched, .chunk = chunk, .leaf = leaf, .status = &status, .error = error};
        by_slot[slot].may_contain = may_contain;
        by_slot[slot].argument = &probes[count++];
    }
    if (count == 0) {
        monitor_remark(fetched->watch, LKS_STAGE_BLOOM_FILTERS,
                       "the filter's columns have no bloom filters");
        return LKS_OK;
    }
    TRY(predicate_simplify(filter, by_slot, &plan->memory, &plan->filter, error));
    for (size_t i = 0; i < filter->slot_count; i++)
        by_slot[filter->slots[i]].may_contain = NULL;
    return status;
}
