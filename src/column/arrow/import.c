/* From the rows of an Arrow array to a vector. */
#include "column/arrow/import_access.h"
#include "kernel/short_copy.h"

enum { BLOCK_ROWS = 1024, SHORT_TEXT = 48, MILLIS_PER_DAY = 86400000, NANOS_PER_MILLI = 1000000 };

/* In a list of picks, a row that is null. */
#define NO_SLOT SIZE_MAX

static lks_status append_rows(vector *values, arrow_slice rows, bool may_borrow, lks_error *error);

static lks_status fail_damaged(const char *part, lks_error *error)
{
    return FAIL(error, LKS_ERROR_ARGUMENT, "the Arrow array has %s out of bounds", part);
}

static lks_status fail_too_large(lks_error *error)
{
    return FAIL(error, LKS_ERROR_LIMIT, "one batch of values holds more than 2 GiB");
}

static bool slot_is_valid(const uint8_t *validity, size_t slot)
{
    return !validity || bit_get(validity, slot);
}

/* The last bits of a bitmap with no slack, and how many come before them. */
typedef struct bitmap_tail {
    size_t before;
    uint8_t bits[2 * BUFFER_SLACK + 16];
} bitmap_tail;

/* The tail starts at bit `first % 8` of the copy. */
static void copy_tail(bitmap_tail *tail, const uint8_t *bitmap, size_t first, size_t count)
{
    size_t most = 8 * (size_t)BUFFER_SLACK;
    *tail = (bitmap_tail){.before = count > most ? (count - most) / 8 * 8 : 0};
    size_t from = (first + tail->before) / 8;
    memcpy(tail->bits, bitmap + from, divide_up(first + count, 8) - from);
}

static lks_status commit_rows(vector *values, arrow_slice rows, lks_error *error)
{
    const uint8_t *validity = array_validity(rows.array);
    if (!validity)
        return vector_commit(values, rows.count, NULL, 0, error);
    bitmap_tail tail;
    copy_tail(&tail, validity, slice_start(rows), rows.count);
    if (tail.before > 0)
        TRY(vector_commit(values, tail.before, validity, slice_start(rows), error));
    return vector_commit(values, rows.count - tail.before, tail.bits, slice_start(rows) % 8, error);
}

static lks_status append_bits(vector *values, arrow_slice rows, lks_error *error)
{
    const uint8_t *bits = array_buffer(rows.array, 1);
    size_t at = values->length;
    TRY(vector_reserve(values, rows.count, error));
    bitmap_tail tail;
    copy_tail(&tail, bits, slice_start(rows), rows.count);
    if (tail.before > 0)
        bitmap_copy(values->values.data, at, bits, slice_start(rows), tail.before);
    bitmap_copy(values->values.data, at + tail.before, tail.bits, slice_start(rows) % 8,
                rows.count - tail.before);
    TRY(commit_rows(values, rows, error));
    for (size_t row = at; array_validity(rows.array) && row < values->length; row++) {
        if (!vector_is_valid(values, row))
            bit_set(values->values.data, row, false);
    }
    return LKS_OK;
}

/* Converts one slot of a layout that differs from the vector's. False if a date does not fit. */
static bool convert_slot(uint8_t *out, const arrow_layout *layout, const uint8_t *in, size_t slot)
{
    if (layout->kind == LAYOUT_DATE64) {
        int64_t millis = offset_at(in, slot, true);
        int64_t days = millis / MILLIS_PER_DAY - (millis % MILLIS_PER_DAY < 0);
        store_u32(out, (uint32_t)days);
        return days >= INT32_MIN && days <= INT32_MAX;
    }
    if (layout->kind == LAYOUT_NARROW_DECIMAL) {
        int128 number = offset_at(in, slot, layout->size == 8);
        memcpy(out, &number, sizeof number);
    } else if (layout->kind == LAYOUT_MONTHS) {
        store_u64(out, load_u32(in + 4 * slot));
        store_u64(out + 8, 0);
    } else {
        store_u64(out, (uint64_t)load_u32(in + 8 * slot) << 32);
        store_u64(out + 8, (uint64_t)(offset_at(in, 2 * slot + 1, false) * NANOS_PER_MILLI));
    }
    return true;
}

static lks_status append_fixed(vector *values, arrow_slice rows, bool may_borrow, lks_error *error)
{
    size_t width = field_width(values->field);
    size_t start = slice_start(rows);
    const uint8_t *in = array_buffer(rows.array, 1);
    const uint8_t *validity = array_validity(rows.array);
    bool is_plain = rows.layout->kind == LAYOUT_PLAIN;
    if (may_borrow && is_plain) {
        buffer_free(&values->values);
        values->values =
            (buffer){.data = (uint8_t *)in + start * width, .capacity = rows.count * width};
        return commit_rows(values, rows, error);
    }

    TRY(vector_reserve(values, rows.count, error));
    uint8_t *out = values->values.data + values->length * width;
    if (is_plain)
        memcpy(out, in + start * width, rows.count * width);
    for (size_t row = 0; row < rows.count && (validity || !is_plain); row++) {
        if (!slot_is_valid(validity, start + row))
            memset(out + row * width, 0, width);
        else if (!is_plain && !convert_slot(out + row * width, rows.layout, in, start + row))
            return FAIL(error, LKS_ERROR_SCHEMA, "a date is too far from 1970");
    }
    return commit_rows(values, rows, error);
}

ALWAYS_INLINE bool rebase_offsets(int32_t *restrict out, const uint8_t *offsets, size_t start,
                                  size_t count, bool is_large)
{
    uint32_t shift = (uint32_t)out[0] - (uint32_t)offset_at(offsets, start, is_large);
    unsigned descents = 0;
    for (size_t row = 1; row <= count; row++) {
        int64_t end = offset_at(offsets, start + row, is_large);
        descents |= end < offset_at(offsets, start + row - 1, is_large);
        out[row] = (int32_t)((uint32_t)end + shift);
    }
    return !descents;
}

static bool nulls_are_empty(const int32_t *offsets, const uint8_t *validity, size_t start,
                            size_t count)
{
    enum { STEP = 64 };
    unsigned misfits = 0;
    for (size_t row = 0; row < count;) {
        if ((start + row) % 8 != 0 || row + STEP > count) {
            misfits |= !bit_get(validity, start + row) && offsets[row] != offsets[row + 1];
            row++;
            continue;
        }
        uint8_t is_filled[STEP];
        for (size_t i = 0; i < STEP; i++)
            is_filled[i] = offsets[row + i] != offsets[row + i + 1];
        for (size_t i = 0; i < STEP; i += 8, row += 8)
            misfits |=
                bytes_to_bits(load_u64(is_filled + i)) & ~(unsigned)validity[(start + row) / 8];
    }
    return misfits == 0;
}

/* Writes the offsets of rows whose bytes or items are one run, with none in null slots, and gives
 * that run. Returns false for any other rows, damaged ones too. */
static bool take_offsets(vector *values, arrow_slice rows, size_t *first, size_t *count)
{
    if (rows.layout->kind != LAYOUT_PLAIN && rows.layout->kind != LAYOUT_LARGE)
        return false;
    const uint8_t *offsets = array_buffer(rows.array, 1);
    bool is_large = layout_is_large(rows.layout);
    size_t start = slice_start(rows);
    int32_t *out = vector_offsets(values) + values->length;
    int64_t begin = offset_at(offsets, start, is_large);
    int64_t end = offset_at(offsets, start + rows.count, is_large);
    if (begin < 0 || end < begin || end - begin > INT32_MAX - out[0])
        return false;
    *first = (size_t)begin;
    *count = (size_t)(end - begin);

    bool is_run = is_large ? rebase_offsets(out, offsets, start, rows.count, true)
                           : rebase_offsets(out, offsets, start, rows.count, false);
    const uint8_t *validity = array_validity(rows.array);
    return is_run && (!validity || nulls_are_empty(out, validity, start, rows.count));
}

/* The bytes of a valid slot. Returns false when they are out of bounds. For a view that is not
 * inline, also says how many bytes can be read from their start. */
ALWAYS_INLINE bool text_at(const struct ArrowArray *array, layout_kind kind, size_t slot,
                           lks_bytes *text, size_t *readable)
{
    const uint8_t *slots = array_buffer(array, 1);
    if (kind != LAYOUT_VIEW) {
        bool is_large = kind == LAYOUT_LARGE;
        int64_t begin = offset_at(slots, slot, is_large);
        int64_t end = offset_at(slots, slot + 1, is_large);
        int64_t last = offset_at(slots, (size_t)(array->offset + array->length), is_large);
        if (begin < 0 || end < begin || end > last || (end > begin && !array->buffers[2]))
            return false;
        *text = (lks_bytes){end > begin ? array_buffer(array, 2) + begin : slots,
                            (size_t)(end - begin)};
        return true;
    }
    const uint8_t *view = slots + slot * VIEW_SIZE;
    *text = (lks_bytes){view + 4, load_u32(view)};
    if (text->size <= VIEW_INLINE_SIZE)
        return true;
    size_t index = load_u32(view + 8);
    size_t offset = load_u32(view + 12);
    size_t buffers = (size_t)array->n_buffers - 3;
    size_t end = index < buffers ? load_u64(array_buffer(array, 2 + buffers) + 8 * index) : 0;
    if (offset + text->size > end)
        return false;
    *readable = end - offset;
    text->data = array_buffer(array, 2 + index) + offset;
    return true;
}

/* Writes the offsets and bytes of `count` slots: `picks`, or without them those from `start`. */
ALWAYS_INLINE lks_status copy_texts(vector *values, const struct ArrowArray *array,
                                    layout_kind kind, const size_t *picks, size_t start,
                                    size_t count, lks_error *error)
{
    const uint8_t *validity = array_validity(array);
    int32_t *ends = vector_offsets(values) + values->length + 1;
    size_t size = (size_t)ends[-1];
    TRY(vector_reserve_bytes(values, 0, error));
    uint8_t *out = values->bytes.data;
    size_t room = MIN(values->bytes.capacity, VECTOR_MAX_SIZE);
    for (size_t row = 0; row < count; ends[row++] = (int32_t)size) {
        size_t slot = picks ? picks[row] : start + row;
        if (picks ? slot == NO_SLOT : !slot_is_valid(validity, slot))
            continue;
        lks_bytes text;
        size_t readable = 0;
        if (UNLIKELY(!text_at(array, kind, slot, &text, &readable)))
            return fail_damaged("a string", error);
        if (UNLIKELY(text.size > room - size)) {
            if (text.size > VECTOR_MAX_SIZE - size)
                return fail_too_large(error);
            TRY(buffer_grow(&values->bytes, values->memory, size + text.size, size, error));
            out = values->bytes.data;
            room = MIN(values->bytes.capacity, VECTOR_MAX_SIZE);
        }
        if (kind == LAYOUT_VIEW && text.size <= VIEW_INLINE_SIZE)
            memcpy(out + size, text.data, VIEW_INLINE_SIZE);
        else if (readable >= SHORT_TEXT)
            short_copy(out + size, text.data, text.size, SHORT_TEXT);
        else
            memcpy(out + size, text.data, text.size);
        size += text.size;
    }
    return LKS_OK;
}

static lks_status append_texts(vector *values, arrow_slice rows, bool may_borrow, lks_error *error)
{
    TRY(vector_reserve(values, rows.count, error));
    const struct ArrowArray *array = rows.array;
    size_t start = slice_start(rows);
    size_t first;
    size_t size;
    if (rows.layout->kind == LAYOUT_VIEW) {
        TRY(copy_texts(values, array, LAYOUT_VIEW, NULL, start, rows.count, error));
    } else if (!take_offsets(values, rows, &first, &size) || size == 0 || !array->buffers[2] ||
               (int64_t)(first + size) > offset_at(array_buffer(array, 1),
                                                   (size_t)(array->offset + array->length),
                                                   layout_is_large(rows.layout))) {
        TRY(copy_texts(values, array, rows.layout->kind, NULL, start, rows.count, error));
    } else if (may_borrow) {
        buffer_free(&values->bytes);
        values->bytes =
            (buffer){.data = (uint8_t *)array_buffer(array, 2) + first, .capacity = size};
    } else {
        TRY(vector_reserve_bytes(values, size, error));
        memcpy(values->bytes.data + vector_offsets(values)[values->length],
               array_buffer(array, 2) + first, size);
    }
    return commit_rows(values, rows, error);
}

/* For lists whose items may lie anywhere: joins the neighbours that touch. */
static lks_status append_scattered_items(vector *values, arrow_slice rows, lks_error *error)
{
    const uint8_t *validity = array_validity(rows.array);
    int32_t *ends = vector_offsets(values) + values->length + 1;
    size_t total = (size_t)ends[-1];
    arrow_slice run = {rows.layout->children, rows.array->children[0], 0, 0};
    for (size_t row = 0; row < rows.count; ends[row++] = (int32_t)total) {
        arrow_slice items;
        if (!slot_is_valid(validity, slice_start(rows) + row))
            continue;
        if (!list_items_at(rows.layout, rows.array, slice_start(rows) + row, &items))
            return fail_damaged("a list", error);
        if (items.count > VECTOR_MAX_SIZE - total)
            return fail_too_large(error);
        total += items.count;
        if (items.first == run.first + run.count) {
            run.count += items.count;
        } else if (items.count > 0) {
            TRY(append_rows(values->children, run, false, error));
            run = items;
        }
    }
    return append_rows(values->children, run, false, error);
}

static lks_status append_lists(vector *values, arrow_slice rows, bool may_borrow, lks_error *error)
{
    TRY(vector_reserve(values, rows.count, error));
    arrow_slice items = {rows.layout->children, rows.array->children[0], 0, 0};
    if (take_offsets(values, rows, &items.first, &items.count))
        TRY(append_rows(values->children, items, may_borrow, error));
    else
        TRY(append_scattered_items(values, rows, error));
    return commit_rows(values, rows, error);
}

/* Arrow lets children hold anything where their struct is null, so those rows are left behind. */
static lks_status append_structs(vector *values, arrow_slice rows, bool may_borrow,
                                 lks_error *error)
{
    const uint8_t *validity = array_validity(rows.array);
    arrow_slice run = rows;
    for (size_t end = rows.first + rows.count; run.first < end; run.first += run.count) {
        bool is_valid = slot_is_valid(validity, slice_start(run));
        run.count = validity ? 1 : rows.count;
        while (run.first + run.count < end &&
               slot_is_valid(validity, slice_start(run) + run.count) == is_valid)
            run.count++;
        for (size_t i = 0; i < values->field->child_count; i++) {
            vector *child = &values->children[i];
            TRY(is_valid ? append_rows(child, arrow_slice_child(run, i),
                                       may_borrow && run.count == rows.count, error)
                         : vector_append_nulls(child, run.count, error));
        }
    }
    TRY(vector_reserve(values, rows.count, error));
    return commit_rows(values, rows, error);
}

/* Appends rows of `entries` in the order of `picks`, which it may change. */
static lks_status append_picks(vector *values, arrow_slice entries, size_t *picks, size_t count,
                               lks_error *error)
{
    layout_kind kind = entries.layout->kind;
    size_t width = kind == LAYOUT_PLAIN ? field_width(values->field) : 0;
    bool is_text = type_is_variable(values->field->type) && kind <= LAYOUT_VIEW;
    if (!is_text && width == 0) {
        for (size_t row = 0; row < count; row++) {
            entries.first = picks[row];
            entries.count = 1;
            TRY(picks[row] == NO_SLOT ? vector_append_nulls(values, 1, error)
                                      : append_rows(values, entries, false, error));
        }
        return LKS_OK;
    }

    uint8_t present[BLOCK_ROWS / 8 + BUFFER_SLACK] = {0};
    const uint8_t *validity = array_validity(entries.array);
    for (size_t row = 0; row < count; row++) {
        size_t slot = picks[row] + (size_t)entries.array->offset;
        bool is_valid = picks[row] != NO_SLOT && slot_is_valid(validity, slot);
        picks[row] = is_valid ? slot : NO_SLOT;
        present[row / 8] |= (uint8_t)(is_valid << row % 8);
    }
    TRY(vector_reserve(values, count, error));
    if (is_text)
        TRY(copy_texts(values, entries.array, kind, picks, 0, count, error));
    for (size_t row = 0; !is_text && row < count; row++) {
        uint8_t *out = values->values.data + (values->length + row) * width;
        if (picks[row] == NO_SLOT)
            memset(out, 0, width);
        else
            memcpy(out, array_buffer(entries.array, 1) + picks[row] * width, width);
    }
    return vector_commit(values, count, present, 0, error);
}

ALWAYS_INLINE void widen_codes_of(size_t *out, arrow_slice rows, type_id type)
{
    const uint8_t *codes = array_buffer(rows.array, 1);
    size_t start = slice_start(rows);
    for (size_t row = 0; row < rows.count; row++)
        out[row] = index_at(codes, start + row, type);
}

/* Those of null slots may be anything. */
static void widen_codes(size_t *out, arrow_slice rows)
{
    type_id type = rows.layout->index_type;
    if (type == TYPE_INT32)
        widen_codes_of(out, rows, TYPE_INT32);
    else if (type == TYPE_UINT32)
        widen_codes_of(out, rows, TYPE_UINT32);
    else if (type == TYPE_INT8)
        widen_codes_of(out, rows, TYPE_INT8);
    else
        widen_codes_of(out, rows, type);
}

static bool pick_codes(arrow_slice rows, size_t *picks)
{
    const uint8_t *validity = array_validity(rows.array);
    size_t start = slice_start(rows);
    size_t entries = (size_t)rows.array->dictionary->length;
    unsigned all_fit = true;
    widen_codes(picks, rows);
    for (size_t row = 0; row < rows.count; row++) {
        bool is_null = !slot_is_valid(validity, start + row);
        all_fit &= is_null | (picks[row] < entries);
        picks[row] |= NO_SLOT * is_null;
    }
    return all_fit;
}

void arrow_import_codes(uint32_t *out, arrow_slice rows, const vector *imported, uint32_t base)
{
    size_t codes[BLOCK_ROWS];
    const vector present = *imported;
    for (size_t done = 0; done < present.length; done += rows.count, rows.first += rows.count) {
        rows.count = MIN(present.length - done, BLOCK_ROWS);
        widen_codes(codes, rows);
        for (size_t row = 0; row < rows.count; row++) {
            *out = base + (uint32_t)codes[row];
            out += vector_is_valid(&present, done + row);
        }
    }
}

static bool pick_runs(arrow_slice rows, size_t *picks)
{
    const struct ArrowArray *ends = rows.array->children[0];
    size_t runs = (size_t)MIN(ends->length, rows.array->children[1]->length);
    size_t start = slice_start(rows);
    size_t row = 0;
    for (size_t run = arrow_find_run(rows.layout, rows.array, start);
         run < runs && row < rows.count; run++) {
        uint64_t end =
            index_at(array_buffer(ends, 1), (size_t)ends->offset + run, rows.layout->index_type);
        while (row < rows.count && start + row < end)
            picks[row++] = run;
    }
    return row == rows.count;
}

/* `entries` is empty. It gets the whole dictionary, and then a null for null codes to pick. */
static lks_status append_by_entries(vector *values, arrow_slice rows, vector *entries,
                                    lks_error *error)
{
    size_t entry_count = (size_t)rows.array->dictionary->length;
    arrow_slice whole = {rows.layout->children, rows.array->dictionary, 0, entry_count};
    TRY(append_rows(entries, whole, false, error));
    if (array_validity(rows.array))
        TRY(vector_append_nulls(entries, 1, error));
    size_t picks[BLOCK_ROWS];
    uint32_t narrow[BLOCK_ROWS + BUFFER_SLACK / 4];
    for (size_t end = rows.first + rows.count; rows.first < end; rows.first += rows.count) {
        rows.count = MIN(end - rows.first, BLOCK_ROWS);
        if (!pick_codes(rows, picks))
            return fail_damaged("a dictionary code", error);
        for (size_t row = 0; row < rows.count; row++)
            narrow[row] = MIN((uint32_t)picks[row], (uint32_t)entry_count);
        TRY(vector_append_picks(values, entries, narrow, rows.count, error));
    }
    return LKS_OK;
}

/* Picking from a vector is quicker, when the dictionary is small enough to be worth importing. */
static lks_status append_coded_texts(vector *values, arrow_slice rows, lks_error *error)
{
    vector entries = {.field = values->field, .memory = values->memory, .kernels = values->kernels};
    TRY(vector_reserve(&entries, 0, error));
    vector_clear(&entries);
    lks_status status = append_by_entries(values, rows, &entries, error);
    vector_free(&entries);
    return status;
}

static lks_status append_indirect(vector *values, arrow_slice rows, lks_error *error)
{
    bool is_coded = rows.layout->kind == LAYOUT_DICTIONARY;
    if (is_coded && type_is_variable(values->field->type) &&
        (size_t)rows.array->dictionary->length <= MIN(rows.count / 2, VECTOR_MAX_SIZE))
        return append_coded_texts(values, rows, error);
    arrow_slice entries = {rows.layout->children,
                           is_coded ? rows.array->dictionary : rows.array->children[1], 0, 0};
    size_t picks[BLOCK_ROWS];
    for (size_t end = rows.first + rows.count; rows.first < end; rows.first += rows.count) {
        rows.count = MIN(end - rows.first, BLOCK_ROWS);
        if (!(is_coded ? pick_codes(rows, picks) : pick_runs(rows, picks)))
            return fail_damaged(is_coded ? "a dictionary code" : "a run", error);
        TRY(append_picks(values, entries, picks, rows.count, error));
    }
    return LKS_OK;
}

/* `may_borrow` promises that the vector is empty, and that nothing more will be appended. */
static lks_status append_rows(vector *values, arrow_slice rows, bool may_borrow, lks_error *error)
{
    type_id type = values->field->type;
    size_t length = (size_t)rows.array->length;
    if (rows.count == 0)
        return LKS_OK;
    if (rows.first > length || rows.count > length - rows.first)
        return fail_damaged("an offset", error);
    if (type == TYPE_NULL)
        return vector_append_nulls(values, rows.count, error);
    if (rows.layout->kind == LAYOUT_DICTIONARY || rows.layout->kind == LAYOUT_RUN_ENDS)
        return append_indirect(values, rows, error);
    if (type == TYPE_BOOL)
        return append_bits(values, rows, error);
    if (type_is_variable(type))
        return append_texts(values, rows, may_borrow, error);
    if (type == TYPE_STRUCT)
        return append_structs(values, rows, may_borrow, error);
    if (type_is_nested(type))
        return append_lists(values, rows, may_borrow, error);
    return append_fixed(values, rows, may_borrow, error);
}

lks_status arrow_import_append(vector *values, arrow_slice rows, lks_error *error)
{
    return append_rows(values, rows, false, error);
}

static void forget_borrowed(vector *values)
{
    if (!values->values.pool)
        values->values = (buffer){0};
    if (!values->bytes.pool)
        values->bytes = (buffer){0};
    for (size_t i = 0; i < values->field->child_count; i++)
        forget_borrowed(&values->children[i]);
}

lks_status arrow_import_borrow(vector *values, arrow_slice rows, lks_error *error)
{
    forget_borrowed(values);
    vector_clear(values);
    return append_rows(values, rows, true, error);
}
