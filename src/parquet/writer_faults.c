#include "parquet/writer_faults.h"

#include <limits.h>
#include <stdlib.h>

static bool written_by(const parquet_footer *footer, const char *writer)
{
    return strncmp(footer->created_by, writer, strlen(writer)) == 0;
}

/* Whether `created_by` starts with `writer`, followed by a major version below `fixed_in`. */
static bool written_before(const parquet_footer *footer, const char *writer, long fixed_in)
{
    return written_by(footer, writer) &&
           strtol(footer->created_by + strlen(writer), NULL, 10) < fixed_in;
}

static bool uses_dictionary(const column_chunk *chunk)
{
    return chunk->encodings & (1U << ENCODING_PLAIN_DICTIONARY | 1U << ENCODING_RLE_DICTIONARY);
}

static bool is_arrow_before(const parquet_footer *footer, long fixed_in)
{
    return written_before(footer, "parquet-cpp version ", fixed_in) ||
           written_before(footer, "parquet-cpp-arrow version ", fixed_in);
}

static bool is_arrow2(const parquet_footer *footer)
{
    return written_by(footer, "Arrow2");
}

/* Polars states no version before 2, and had its writer from Arrow2. */
static bool is_early_polars(const parquet_footer *footer)
{
    return strcmp(footer->created_by, "Polars") == 0 || is_arrow2(footer);
}

/* Before 2.2, a page with a NaN added nothing to its chunk's bounds. */
static bool polars_loses_nan_pages(const parquet_footer *footer)
{
    const char *version = strstr(footer->created_by, ") version 2.");
    return is_early_polars(footer) || (written_by(footer, "Polars (") && version &&
                                       strtol(version + strlen(") version 2."), NULL, 10) < 2);
}

/* In joining pages' bounds, early Polars takes a string to equal its prefix, gets signs wrong, and
 * counts null as false. */
static bool polars_misjoins(const column_chunk *chunk)
{
    const parquet_leaf *leaf = chunk->leaf;
    type_id type = leaf->field->type;
    return type == TYPE_UINT32 || type == TYPE_UINT64 || leaf->physical == PHYSICAL_BOOLEAN ||
           (leaf->physical >= PHYSICAL_BYTE_ARRAY && !uses_dictionary(chunk));
}

/* hyparquet, which states no version, has stored the bounds of UUIDs as text, and those of 32-bit
 * decimals as floats. */
static bool hyparquet_misstores(const parquet_leaf *leaf)
{
    type_id type = leaf->field->type;
    return type == TYPE_UUID || (type_is_decimal(type) && leaf->physical == PHYSICAL_INT32);
}

bool writer_misorders(const parquet_footer *footer, const column_chunk *chunk, bool is_page)
{
    const parquet_leaf *leaf = chunk->leaf;
    if (type_is_float(leaf->field->type) && polars_loses_nan_pages(footer))
        return true;
    if (is_early_polars(footer))
        return !is_page && polars_misjoins(chunk);
    if (written_by(footer, "hyparquet"))
        return hyparquet_misstores(leaf);
    /* parquet-cpp before Arrow 4 and early parquet-rs compared these as plain bytes or as signed.
     */
    if (type_is_decimal(leaf->field->type) && leaf->physical >= PHYSICAL_BYTE_ARRAY)
        return written_before(footer, "parquet-cpp version ", 4) ||
               written_before(footer, "parquet-rs version ", 25);
    if (type_is_unsigned(leaf->field->type) && written_before(footer, "parquet-rs version ", 6))
        return true;
    /* Arrow before 11 looked only at a dictionary array's first chunk, and fastparquet orders a
     * categorical column by its categories. */
    return uses_dictionary(chunk) &&
           ((leaf->physical == PHYSICAL_BYTE_ARRAY && is_arrow_before(footer, 11)) ||
            written_by(footer, "fastparquet"));
}

bool writer_keeps_bounds_true(const parquet_footer *footer)
{
    /* delta-rs and DataFusion write through parquet-rs. */
    static const char *const WRITERS[] = {
        "parquet-cpp-arrow version ", "parquet-mr version ", "DuckDB",
        "lakesift version ",          "parquet-rs version ", "Polars",
        "delta-rs version ",          "datafusion version ", "parquet-cpp version "};
    for (size_t i = 0; i < COUNT_OF(WRITERS); i++) {
        if (written_by(footer, WRITERS[i]))
            return true;
    }
    return false;
}

bool writer_stores_categories(const parquet_footer *footer)
{
    return written_by(footer, "fastparquet");
}

bool writer_miscounts(const parquet_footer *footer, const column_chunk *chunk, int64_t nulls)
{
    /* DuckDB, before it stated its version, added in the nulls of earlier row groups. */
    if (strcmp(footer->created_by, "DuckDB") == 0)
        return nulls > 0;
    if (!uses_dictionary(chunk))
        return false;
    bool is_in_struct = strchr(chunk->leaf->path, '.') != NULL;
    /* Polars gave each page the whole chunk's nulls, and Arrow2 those of the dictionary. */
    if (is_early_polars(footer))
        return nulls > 0 || is_in_struct || is_arrow2(footer);
    /* Arrow missed a dictionary array's later chunks, and for longer the null structs around it. */
    return chunk->leaf->physical == PHYSICAL_BYTE_ARRAY &&
           is_arrow_before(footer, is_in_struct ? 27 : 11);
}

/* Few readers look at these, so faults in them go unreported. Arrow's have been those of its page
 * index since 12; before that, those of a dictionary array were not the page's own. */
bool writer_has_page_statistics(const parquet_footer *footer)
{
    return is_arrow_before(footer, LONG_MAX) && !is_arrow_before(footer, 12);
}
