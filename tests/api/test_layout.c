/* The ABI of this soname: each struct's size, each member's offset, and the last value of each
 * enum. Add a line for a new member. To change a line is to need a new soname; see docs/install.md.
 */
#include "lakesift/lakesift.h"
#include "support/check.h"

#define CHECK_OFFSET(type, place) LKS_CALL_(CHECK_MEMBER, type, LKS_UNWRAP_ place)
#define CHECK_MEMBER(type, member, offset) assert_int_equal(offsetof(type, member), offset);

/* Each takes up to 16 pairs of a member and its offset. */
#define OFFSETS(type, ...) LKS_EACH_(CHECK_OFFSET, type, __VA_ARGS__)(void) 0
#define LAYOUT(type, size, ...)           \
    assert_int_equal(sizeof(type), size); \
    OFFSETS(type, __VA_ARGS__)

static void structs_keep_their_layout(void **state)
{
    (void)state;
    LAYOUT(lks_context_options, 56, (threads, 0), (memory_limit, 8), (portable_kernels, 16));
    LAYOUT(lks_column_type, 40, (id, 0), (precision, 4), (scale, 8), (byte_width, 12), (unit, 16),
           (is_local, 20));
    LAYOUT(lks_field, 112, (name, 0), (type, 8), (nullable, 48), (children, 56), (child_count, 64),
           (c_type, 72));
    LAYOUT(lks_collation, 48, (name, 0), (version, 8), (compare, 16), (argument, 24));
    LAYOUT(lks_bounds, 88, (min, 0), (max, 32), (may_have_nulls, 64), (may_have_nans, 65),
           (all_nulls, 66));
    LAYOUT(lks_filter_callback, 40, (columns, 0), (column_count, 8), (test_row, 16),
           (test_bounds, 24), (argument, 32));
    LAYOUT(lks_operand, 56, (name, 0), (path, 8), (depth, 16), (truncate, 24), (allow_missing, 28),
           (indexed, 29), (partition_type, 32));
    LAYOUT(lks_filter, 320, (kind, 0), (column, 8), (other, 64), (values, 120), (value_count, 128),
           (inline_values, 136), (ignore_case, 200), (collation, 208), (children, 216),
           (child_count, 224), (callback, 232), (problem, 272), (source, 280));
    LAYOUT(lks_index_options, 56, (collation, 0), (on_progress, 8), (progress_argument, 16));
    LAYOUT(lks_index_stats, 64, (files, 0), (files_read, 8), (rows, 16), (bytes, 24));
    LAYOUT(lks_inspect_options, 64, (where, 0), (on_progress, 8), (on_warning, 16), (argument, 24));
    LAYOUT(lks_read_options, 64, (registry, 0), (column, 8), (has_row_group, 16), (row_group, 24),
           (first_column, 32), (by_position, 40));
    LAYOUT(lks_store_options, 72, (storage_options, 0), (storage_option_count, 8),
           (get_credentials, 16), (credentials_argument, 24), (release_credentials, 32),
           (context, 40));
    LAYOUT(lks_split, 64, (blob, 0), (rows, 16), (bytes, 24));
    LAYOUT(lks_split_options, 48, (count, 0), (bytes, 8));
    LAYOUT(lks_amount, 40, (files, 0), (row_groups, 8), (pages, 16), (rows, 24), (bytes, 32));
    LAYOUT(lks_stats, 816, (total, 0), (skipped, 40), (rows_proved, 680), (rows_filtered, 688),
           (rows_matched, 696), (files_opened, 704), (pages_read, 712), (bytes_read, 720),
           (requests, 728), (work_done, 736), (work_total, 744));
    LAYOUT(lks_error, 1028, (status, 0), (message, 4));
    LAYOUT(lks_object_info, 136, (size, 0), (modified_micros, 8), (is_folder, 16), (version, 17));
    LAYOUT(lks_list_request, 72, (folder, 0), (start_after, 8), (recursive, 16), (on_entry, 24),
           (argument, 32));
    LAYOUT(lks_range, 24, (offset, 0), (size, 8), (into, 16));
    LAYOUT(lks_read_request, 72, (ranges, 0), (range_count, 8), (error, 16), (done, 24),
           (store_data, 32));
    LAYOUT(lks_store_operations, 136, (stat, 0), (list, 8), (open, 16), (read, 24), (cancel, 32),
           (close, 40), (create, 48), (append, 56), (publish, 64), (discard, 72), (remove, 80),
           (destroy, 88), (is_remote, 96));
    LAYOUT(lks_table_options, 192, (context, 0), (store, 8), (storage_options, 16),
           (storage_option_count, 24), (partition_types, 32), (schema, 40), (ignore_case, 48),
           (has_version, 49), (version, 56), (as_of, 64), (max_age_ms, 72), (index_columns, 80),
           (index_column_count, 88), (index_folder, 96), (on_progress, 104),
           (progress_argument, 112));
    OFFSETS(lks_table_options, (int96_nanoseconds, 120), (time_zone, 128), (ref, 136),
            (catalog, 144));
    LAYOUT(lks_rest_catalog, 56, (uri, 0), (properties, 8), (property_count, 16));
    LAYOUT(lks_member_test, 608, (spelling, 0), (filter, 8), (path, 328), (text, 456),
           (type_name, 584));
    LAYOUT(lks_ymd, 8, (year, 0), (month, 4), (day, 5));
    LAYOUT(lks_hms, 8, (hour, 0), (minute, 1), (second, 2), (nanos, 4));
    LAYOUT(lks_duration, 16, (seconds, 0), (nanos, 8));
    LAYOUT(lks_type_ref, 16, (type, 0), (get, 8));
    LAYOUT(lks_conversion, 24, (column, 0), (argument, 8), (error, 16));
    LAYOUT(lks_member, 112, (name, 0), (column, 8), (offset, 16), (type, 24), (stored, 40),
           (is_partition, 80), (indexed, 81), (allow_missing, 82), (ignore_case, 83),
           (collation, 88), (size, 96));
    LAYOUT(lks_text, 128, (text, 0));
    LAYOUT(lks_value_room, 256, (text, 0));
    LAYOUT(lks_c_type, 168, (name, 0), (kind, 8), (size, 16), (alignment, 24), (inner, 32),
           (members, 48), (member_count, 56), (read, 64), (write, 72), (argument, 80), (stored, 88),
           (has_c_name, 128));
    LAYOUT(lks_str, 16, (data, 0), (size, 8));
    LAYOUT(lks_bytes, 16, (data, 0), (size, 8));
    LAYOUT(lks_decimal, 24, (low, 0), (high, 8), (scale, 16));
    LAYOUT(lks_date, 4, (days, 0));
    LAYOUT(lks_time, 8, (nanos, 0));
    LAYOUT(lks_timestamp, 16, (seconds, 0), (nanos, 8));
    LAYOUT(lks_uuid, 16, (bytes, 0));
    LAYOUT(lks_value_list, 16, (items, 0), (count, 8));
    LAYOUT(lks_value, 32, (kind, 0), (as, 8));
    LAYOUT(lks_key_value, 16, (key, 0), (value, 8));
    LAYOUT(lks_write_stats, 112, (rows, 0), (bytes, 8), (files, 16), (row_groups, 24),
           (rows_removed, 32), (files_removed, 40), (partitions_changed, 48), (version, 56),
           (app_version, 64), (repeats, 72));
    LAYOUT(lks_upkeep_options, 120, (dry_run, 0), (compression, 8), (file_size, 16),
           (older_than, 24), (force, 32), (on_progress, 40), (progress_argument, 48));
    LAYOUT(lks_vacuum_stats, 64, (files, 0), (bytes, 8), (partitions, 16), (log_files, 24));
    LAYOUT(lks_write_options, 344, (context, 0), (store, 8), (storage_options, 16),
           (storage_option_count, 24), (mode, 32), (compression_level, 36), (compression, 40),
           (row_group_rows, 48), (row_group_bytes, 56), (page_rows, 64), (partition_by, 72),
           (partition_by_count, 80), (bloom, 88), (bloom_count, 96), (bloom_false_positives, 104),
           (encodings, 112));
    OFFSETS(lks_write_options, (encoding_count, 120), (sorted_by, 128), (metadata, 136),
            (metadata_count, 144), (copies_input, 152), (on_progress, 160),
            (progress_argument, 168), (on_warning, 176), (warning_argument, 184));
    OFFSETS(lks_write_options, (table_format, 192), (file_size, 200), (replace_where, 208),
            (replace_where_params, 216), (replace_where_param_count, 224), (time_zone, 232),
            (dry_run, 240), (schema_mode, 244), (table_properties, 248),
            (table_property_count, 256), (app_id, 264), (app_version, 272));
}

static void enums_grow_only_at_their_end(void **state)
{
    (void)state;
    assert_int_equal(LKS_TYPE_MAP, 27);
    assert_int_equal(LKS_NANOS, 3);
    assert_int_equal(LKS_MATCHES_ALL, 2);
    assert_int_equal(LKS_PERIOD_YEAR, 10);
    assert_int_equal(LKS_FILTER_IS_TRUE, 16);
    assert_int_equal(LKS_VIEW_PROBLEMS, 7);
    assert_int_equal(LKS_STRINGS_DICTIONARY, 2);
    assert_int_equal(LKS_PICK_SINGLE_OR_NONE, 6);
    assert_int_equal(LKS_STAGE_LATE_MATERIALIZE, 7);
    assert_int_equal(LKS_ERROR_DEADLINE, 17);
    assert_int_equal(LKS_C_CUSTOM, 24);
    assert_int_equal(LKS_C_CHARS, 25);
    assert_int_equal(LKS_VALUE_LIST, 12);
    assert_int_equal(LKS_VALUE_LOCAL_TIMESTAMP, 13);
    assert_int_equal(LKS_VALUE_INVALID, 15);
    assert_int_equal(LKS_WRITE_APPEND, 2);
    assert_int_equal(LKS_WRITE_REPLACE_PARTITIONS, 3);
    assert_int_equal(LKS_SCHEMA_REPLACE, 2);
}

static void these_are_the_pins_of_this_version(void **state)
{
    (void)state;
    assert_memory_equal(lks_version(), "0.2.", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_keep_their_layout),
        cmocka_unit_test(enums_grow_only_at_their_end),
        cmocka_unit_test(these_are_the_pins_of_this_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
