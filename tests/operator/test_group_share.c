/* Takes two shares through holding, flushing and spilling, while allocations fail. */
#include "support/check.h"
#include "support/failing_malloc.h"

#include "operator/aggregate/group_share.h"
#include "operator/batches.h"

enum { SHARES = 2, MEMORY_LIMIT = 64 << 20, MANY_SHARES = 1 << 12 };

static const field columns[] = {{.name = "number", .type = TYPE_INT64},
                                {.name = "text", .type = TYPE_STRING}};
static const bound_expression number = {BOUND_INPUT, &columns[0], .input = 0};
static const aggregate aggregates[] = {
    {AGGREGATE_SUM, &number, .result = &columns[0]},
    {AGGREGATE_COUNT_DISTINCT, &number, .result = &columns[0], .is_distinct = true}};

/* Every share is given the same block again and again, in which each row is a group. */
typedef struct fixture {
    lks_context *context;
    batch rows;
    group_allowance allowance;
    group_partitions partitions;
    group_share shares[SHARES];
    FILE *files[SHARES];
    size_t blocks;
    lks_status status; /* the first failure */
    lks_error error;
} fixture;

static int set_up(void **state)
{
    static fixture self;
    lks_error error;
    CHECK_OK(lks_context_open(
        &self.context, &(lks_context_options){.threads = 1, .memory_limit = MEMORY_LIMIT}, &error));
    CHECK_OK(batch_init(&self.rows, columns, 2, self.context, &error));
    for (int row = 0; row < BLOCK_ROWS; row++) {
        char text[32];
        size_t size = (size_t)snprintf(text, sizeof text, "the group %d", row);
        value cells[] = {{VALUE_INTEGER, .integer = row},
                         {VALUE_BYTES, .bytes = {(const uint8_t *)text, size}}};
        for (size_t i = 0; i < 2; i++)
            CHECK_OK(vector_append_repeated(&self.rows.columns[i], &cells[i], 1, &error));
    }
    *state = &self;
    return 0;
}

static int tear_down(void **state)
{
    fixture *self = *state;
    batch_free(&self->rows);
    lks_context_close(self->context);
    return 0;
}

static bool note(fixture *self, lks_status status)
{
    self->status = self->status == LKS_OK ? status : self->status;
    return self->status == LKS_OK;
}

/* Among so many shares, each holds less than a block. */
static bool start(fixture *self)
{
    self->allowance = (group_allowance){.share_count = MANY_SHARES};
    self->status = LKS_OK;
    self->blocks = 0;
    memset(&self->partitions, 0, sizeof self->partitions);
    group_partitions_init(&self->partitions, &self->allowance);
    for (size_t i = 0; i < SHARES; i++) {
        self->files[i] = NULL;
        self->shares[i] = (group_share){.partitions = &self->partitions, .file = &self->files[i]};
        note(self, group_table_init(&self->shares[i].table, 2, aggregates, 2, self->context,
                                    &self->error));
    }
    return self->status == LKS_OK;
}

static void end(fixture *self)
{
    for (size_t i = 0; i < SHARES; i++) {
        group_share_free(&self->shares[i]);
        if (self->files[i])
            assert_int_equal(fclose(self->files[i]), 0);
    }
    group_partitions_free(&self->partitions);
}

/* Goes on after a failure, as a scan's other threads and earlier rows do. */
static void add_block(fixture *self, bool is_short_of_memory)
{
    const vector *keys[] = {&self->rows.columns[0], &self->rows.columns[1]};
    const vector *inputs[] = {keys[0], NULL}, *seconds[] = {NULL, NULL};
    const size_t elsewhere = is_short_of_memory ? MEMORY_LIMIT : 0;
    self->allowance.used += elsewhere;
    for (size_t i = 0; i < SHARES; i++) {
        grouped_rows rows = {keys, inputs, BLOCK_ROWS, self->blocks++ * BLOCK_ROWS,
                             .seconds = seconds};
        note(self, group_share_add(&self->shares[i], &rows, &self->error));
    }
    self->allowance.used -= elsewhere;
}

static void add_distinct_values(fixture *self)
{
    const vector *keys[] = {&self->rows.columns[0], &self->rows.columns[1], &self->rows.columns[0]};
    for (size_t i = 0; i < SHARES; i++)
        note(self, group_share_add_to_one(&self->shares[i], 1, keys, BLOCK_ROWS, &self->error));
}

static size_t count_right_groups(fixture *self, size_t partition)
{
    group_share *shares[] = {&self->shares[0], &self->shares[1]};
    group_table table = {0};
    batch groups = {0};
    size_t right = 0;
    if (note(self, group_shares_merge(shares, SHARES, (partition_span){partition, 1}, &table,
                                      &self->error)) &&
        table.group_count > 0)
        note(self, group_table_finish(&table, &groups, &self->error));
    for (size_t row = 0; self->status == LKS_OK && row < groups.row_count; row++) {
        int128 key = vector_get(&groups.columns[0], row).integer;
        right += vector_get(&groups.columns[2], row).integer == key * self->blocks &&
                 vector_get(&groups.columns[3], row).integer == SHARES &&
                 vector_get(&groups.columns[4], row).integer == key;
    }
    batch_free(&groups);
    group_table_free(&table);
    return right;
}

static void check_groups(fixture *self)
{
    size_t right = 0;
    for (size_t i = 0; self->status == LKS_OK && i < SHARES; i++)
        note(self, group_share_divide(&self->shares[i], &self->error));
    for (size_t partition = 0; self->status == LKS_OK && partition < PARTITION_COUNT; partition++)
        right += count_right_groups(self, partition);
    assert_true(self->status != LKS_OK || right == BLOCK_ROWS);
}

/* The groups are right, or else there is an error; and nothing stays charged to the budget. */
static lks_status group_in_every_way(fixture *self)
{
    size_t used = memory_used(self->context->memory);
    if (start(self)) {
        add_block(self, true);
        add_block(self, false);
        assert_true(self->status != LKS_OK || self->partitions.group_count == BLOCK_ROWS);
        add_distinct_values(self);
        add_block(self, true);
        assert_true(self->status != LKS_OK || (self->files[0] && self->files[1]));
        check_groups(self);
    }
    end(self);
    assert_int_equal(memory_used(self->context->memory), used);
    return self->status;
}

/* The partitions are alike, so later allocations are tried ever more sparsely. */
static void any_allocation_may_fail(void **state)
{
    long failures = 0;
    for (long nth = 1; allocations_left <= 0; nth += nth < 500 ? 1 : nth / 32) {
        allocations_left = nth;
        lks_status status = group_in_every_way(*state);
        assert_int_equal(status, allocations_left > 0 ? LKS_OK : LKS_ERROR_MEMORY);
        failures += status != LKS_OK;
    }
    allocations_left = -1;
    assert_true(failures > 500);
}

static void the_budget_may_run_out_anywhere(void **state)
{
    memory_pool *memory = ((fixture *)*state)->context->memory;
    lks_status status = LKS_ERROR_BUDGET;
    size_t tries = 0;
    for (size_t room = 64; status == LKS_ERROR_BUDGET; room += room / 16, tries++) {
        lks_error error;
        size_t taken = MEMORY_LIMIT - memory_used(memory) - room;
        CHECK_OK(memory_charge(memory, taken, &error));
        status = group_in_every_way(*state);
        memory_refund(memory, taken);
    }
    assert_int_equal(status, LKS_OK);
    assert_true(tries > 100);
}

static void spilled_rows_leave_nothing_in_memory(void **state)
{
    fixture *self = *state;
    assert_true(start(self));
    add_block(self, true);
    add_distinct_values(self);
    add_block(self, true);
    size_t used = memory_used(self->context->memory);
    for (size_t i = 0; i < 20; i++)
        add_block(self, true);
    assert_int_equal(memory_used(self->context->memory), used);
    check_groups(self);
    assert_int_equal(self->status, LKS_OK);
    end(self);
}

static void a_share_takes_up_its_table_again_if_the_groups_are_few(void **state)
{
    fixture *self = *state;
    assert_true(start(self));
    add_block(self, true);
    assert_true(self->shares[0].is_partitioning);
    for (size_t i = 0; i < 4; i++)
        add_block(self, false);
    assert_false(self->shares[0].is_partitioning);
    add_distinct_values(self);
    check_groups(self);
    assert_int_equal(self->status, LKS_OK);
    end(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(the_budget_may_run_out_anywhere),
        cmocka_unit_test(spilled_rows_leave_nothing_in_memory),
        cmocka_unit_test(a_share_takes_up_its_table_again_if_the_groups_are_few),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
