/* The views that come from each file's footer and page headers. */
#include "query/inspect.h"

#include "column/value_text.h"
#include "parquet/read/pages.h"
#include "parquet/statistics.h"

typedef struct open_file {
    const file_source *source;
    const scan_file *file;
    monitor *watch;
    store_object object;
    parquet_footer *footer;
} open_file;

typedef lks_status (*file_describer)(open_file *input, report *out, lks_error *error);

static lks_status with_footer(inspection *look, const scan_file *file, file_describer describe,
                              report *out, lks_error *error)
{
    const file_source *source = &look->chosen.state->source;
    open_file input = {.source = source, .file = file, .watch = &look->watch};
    TRY(store_object_open(&input.object, source->store, file->path, NULL, input.watch, error));
    lks_status status = parquet_footer_read(&input.object, source->context, (footer_options){0},
                                            input.watch, &input.footer, error);
    if (status == LKS_OK) {
        status = describe(&input, out, error);
        shared_release(&input.footer->head);
    }
    store_object_close(&input.object);
    return store_blame(source->store, file->path, status, error);
}

/* Defines NAME_view, whose rows come from describe_NAME. Its first column is the file. */
#define FOOTER_VIEW(name, ...)                                                              \
    static lks_status open_for_##name(inspection *look, const scan_file *file, report *out, \
                                      lks_error *error)                                     \
    {                                                                                       \
        return with_footer(look, file, describe_##name, out, error);                        \
    }                                                                                       \
    static const field name##_columns[] = {TEXT_COLUMN("file"), __VA_ARGS__};               \
    const view name##_view = {#name, name##_columns, COUNT_OF(name##_columns),              \
                              .describe_file = open_for_##name}

static lks_status describe_files(open_file *input, report *out, lks_error *error)
{
    const parquet_footer *footer = input->footer;
    uint64_t deleted = 0;
    TRY(scan_file_deleted_count(input->file, input->watch, &deleted, error));
    report_file(out, input->source, input->file);
    report_number(out, footer->info.size);
    report_number(out, footer->row_count);
    report_number(out, deleted);
    report_number(out, footer->row_group_count);
    report_number(out, footer->schema->leaf_count);
    report_number(out, footer->bytes.size);
    report_text(out, footer->created_by[0] ? footer->created_by : NULL);
    return report_end_row(out, error);
}

FOOTER_VIEW(files, NUMBER_COLUMN("size"), NUMBER_COLUMN("rows"), NUMBER_COLUMN("deleted_rows"),
            NUMBER_COLUMN("row_groups"), NUMBER_COLUMN("columns"), NUMBER_COLUMN("footer_size"),
            TEXT_COLUMN("created_by"));

static lks_status describe_metadata(open_file *input, report *out, lks_error *error)
{
    for (size_t index = 0; index < input->footer->entry_count; index++) {
        report_file(out, input->source, input->file);
        report_bytes(out, input->footer->entries[index].key);
        report_bytes(out, input->footer->entries[index].value);
        TRY(report_end_row(out, error));
    }
    return LKS_OK;
}

FOOTER_VIEW(metadata, TEXT_COLUMN("key"), TEXT_COLUMN("value"));

static lks_status describe_row_groups(open_file *input, report *out, lks_error *error)
{
    const parquet_footer *footer = input->footer;
    for (size_t group = 0; group < footer->row_group_count; group++) {
        uint64_t size = 0, uncompressed_size = 0;
        for (size_t leaf = 0; leaf < footer->schema->leaf_count; leaf++) {
            column_chunk chunk;
            TRY(parquet_footer_chunk(footer, group, leaf, &chunk, error));
            size += chunk.pages.size;
            uncompressed_size += chunk.uncompressed_size;
        }
        report_file(out, input->source, input->file);
        report_number(out, group);
        report_number(out, footer->row_groups[group].first_row);
        report_number(out, footer->row_groups[group].row_count);
        report_number(out, size);
        report_number(out, uncompressed_size);
        TRY(report_end_row(out, error));
    }
    return LKS_OK;
}

FOOTER_VIEW(row_groups, NUMBER_COLUMN("row_group"), NUMBER_COLUMN("first_row"),
            NUMBER_COLUMN("rows"), NUMBER_COLUMN("size"), NUMBER_COLUMN("uncompressed_size"));

typedef lks_status (*chunk_describer)(open_file *input, size_t group, const column_chunk *chunk,
                                      report *out, lks_error *error);

static lks_status each_chunk(open_file *input, chunk_describer describe, report *out,
                             lks_error *error)
{
    for (size_t group = 0; group < input->footer->row_group_count; group++) {
        TRY(monitor_check(input->watch, error));
        for (size_t leaf = 0; leaf < input->footer->schema->leaf_count; leaf++) {
            column_chunk chunk;
            TRY(parquet_footer_chunk(input->footer, group, leaf, &chunk, error));
            TRY(describe(input, group, &chunk, out, error));
        }
    }
    return LKS_OK;
}

static void report_place(report *out, const open_file *input, size_t group,
                         const column_chunk *chunk)
{
    report_file(out, input->source, input->file);
    report_number(out, group);
    report_text(out, chunk->leaf->path);
}

static void report_encodings(report *out, uint32_t encodings)
{
    text_builder text = {0};
    for (unsigned kind = 0; kind < 32; kind++) {
        if (encodings >> kind & 1)
            text_format(&text, "%s%s", text.size ? "," : "", encoding_name((encoding)kind));
    }
    report_built(out, &text);
}

static void report_bound(report *out, const field *column, const value *bound)
{
    text_builder text = {0};
    if (bound->kind == VALUE_NULL) {
        report_text(out, NULL);
        return;
    }
    value shown = *bound;
    bool is_prefix = column->type == TYPE_STRING && shown.bytes.size > 0 &&
                     shown.bytes.data[shown.bytes.size - 1] == OPEN_ENDED;
    if (is_prefix)
        shown.bytes.size--;
    value_add_display(&text, column, &shown);
    text_add_string(&text, is_prefix ? "…" : "");
    report_built(out, &text);
}

static lks_status describe_chunk(open_file *input, size_t group, const column_chunk *chunk,
                                 report *out, lks_error *error)
{
    arena memory = {0};
    bounds known =
        statistics_bounds(input->footer, chunk, &chunk->statistics, chunk->value_count, &memory);
    report_place(out, input, group, chunk);
    report_text(out, physical_type_name(chunk->leaf->physical));
    report_text(out, codec_name(chunk->codec));
    report_encodings(out, chunk->encodings);
    report_number(out, chunk->value_count);
    report_number(out, chunk->pages.size);
    report_number(out, chunk->uncompressed_size);
    report_count(out, chunk->statistics.null_count);
    report_bound(out, chunk->leaf->field, &known.min);
    report_bound(out, chunk->leaf->field, &known.max);
    arena_free(&memory);
    report_number(out, chunk->column_index.size > 0 && chunk->offset_index.size > 0);
    report_number(out, chunk->bloom_filter.size > 0);
    return report_end_row(out, error);
}

static lks_status describe_chunks(open_file *input, report *out, lks_error *error)
{
    return each_chunk(input, describe_chunk, out, error);
}

FOOTER_VIEW(chunks, NUMBER_COLUMN("row_group"), TEXT_COLUMN("column"), TEXT_COLUMN("physical_type"),
            TEXT_COLUMN("codec"), TEXT_COLUMN("encodings"), NUMBER_COLUMN("values"),
            NUMBER_COLUMN("size"), NUMBER_COLUMN("uncompressed_size"), NUMBER_COLUMN("nulls"),
            TEXT_COLUMN("min"), TEXT_COLUMN("max"), FLAG_COLUMN("page_index"),
            FLAG_COLUMN("bloom_filter"));

static const char *page_kind(page_type type)
{
    static const char *const names[] = {"data", "index", "dictionary", "data_v2"};
    return (size_t)type < COUNT_OF(names) ? names[type] : "unknown";
}

static lks_status walk_pages(open_file *input, size_t group, page_source *pages, report *out,
                             lks_error *error)
{
    const column_chunk *chunk = pages->chunk;
    uint64_t offset = chunk->pages.offset, values = 0;
    for (size_t page = 0; values < chunk->value_count; page++) {
        page_header header;
        TRY(page_read_header(pages, offset, 0, &header, error));
        report_place(out, input, group, chunk);
        report_number(out, page);
        report_text(out, page_kind(header.type));
        report_text(out, encoding_name(header.values));
        report_number(out, header.value_count);
        report_number(out, offset);
        report_number(out, header.stored_size);
        report_number(out, header.uncompressed_size);
        report_number(out, header.has_crc);
        TRY(report_end_row(out, error));
        offset += header.header_size + header.stored_size;
        values += page_holds_data(&header) ? header.value_count : 0;
    }
    return LKS_OK;
}

static lks_status describe_chunk_pages(open_file *input, size_t group, const column_chunk *chunk,
                                       report *out, lks_error *error)
{
    prefetch file = {.object = &input->object,
                     .footer = input->footer,
                     .pool = input->source->context->memory,
                     .watch = input->watch};
    page_source pages = {.file = &file, .chunk = chunk};
    lks_status status = walk_pages(input, group, &pages, out, error);
    page_source_free(&pages);
    return status;
}

static lks_status describe_pages(open_file *input, report *out, lks_error *error)
{
    return each_chunk(input, describe_chunk_pages, out, error);
}

FOOTER_VIEW(pages, NUMBER_COLUMN("row_group"), TEXT_COLUMN("column"), NUMBER_COLUMN("page"),
            TEXT_COLUMN("kind"), TEXT_COLUMN("encoding"), NUMBER_COLUMN("values"),
            NUMBER_COLUMN("offset"), NUMBER_COLUMN("size"), NUMBER_COLUMN("uncompressed_size"),
            FLAG_COLUMN("crc"));
