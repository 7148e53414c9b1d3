/* Appenders, overwriters, readers and kills in seeded interleavings. Rows come in batches, and each
 * commit is one batch, so a reader can tell whether it saw whole commits, and which. Give a number
 * to try that many seeds. */
#include "support/check.h"
#include "support/scheduler.h"

#include "base/util.h"
#include "lakesift/lakesift.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct row {
    int64_t batch, number, k;
} row;
LKS_MAPPING(row, LKS_COLUMN(batch), LKS_COLUMN(number), LKS_COLUMN(k));

enum { BATCH_ROWS = 6, PARTITIONS = 3, MOST_ACTORS = 6, TURNS = 3 };
enum { FIRST_BATCH = MOST_ACTORS * TURNS, BATCH_COUNT };

typedef enum { APPEND, COMPACT, REPARTITION, OVERWRITE, CREATE, READ, READ_LAZILY } role;

/* One write or read. Times are the scheduler's. */
typedef struct deed {
    role role;
    bool was_tried, is_in_doubt;
    size_t began, opened, ended;
    lks_error outcome;
    unsigned rows[BATCH_COUNT]; /* that a read found */
} deed;

static struct {
    uint64_t seed;
    bool is_partitioned, has_first_batch;
    deed deeds[BATCH_COUNT]; /* a write's batch is its place here */
} world;

static size_t seed_count = 200;
static size_t succeeded[READ_LAZILY + 1], failed[READ_LAZILY + 1];
static const char *const keys[] = {"k"};

static lks_status write_batch(const actor *who, lks_store *store, const char *path, deed *self,
                              lks_write_options options)
{
    row rows[BATCH_ROWS];
    for (int64_t i = 0; i < BATCH_ROWS; i++)
        rows[i] = (row){self - world.deeds, i, i % PARTITIONS};
    options.store = store;
    options.partition_by = keys;
    lks_row_writer *writer;
    lks_status status =
        lks_row_writer_open(&writer, path, LKS_MAPPING_OF(row), NULL, &options, &self->outcome);
    self->opened = who ? scheduler_now(who) : 0;
    if (status == LKS_OK)
        status = lks_row_writer_add(writer, LKS_ROWS(row, rows), BATCH_ROWS, &self->outcome);
    if (status == LKS_OK)
        status = lks_row_writer_finish(writer, &self->outcome);
    lks_row_writer_close(writer);
    return status;
}

static lks_status count_batches(lks_table *table, const char *filter, deed *self)
{
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, filter);
    lks_rows *rows;
    lks_status status = lks_query_rows(query, &rows, LKS_MAPPING_OF(row), &self->outcome);
    if (status == LKS_OK) {
        LKS_FOR_EACH (row, found, rows)
            self->rows[found->batch] += found->k == found->number % PARTITIONS ? 1 : 1000;
        status = lks_rows_close(rows, &self->outcome);
    }
    lks_query_free(query);
    return status;
}

static lks_status compact(const actor *who, lks_table *table, deed *self, lks_context *context)
{
    lks_query *query = lks_query_new(table);
    struct ArrowArrayStream rows = {0};
    lks_status status = lks_query_arrow(query, &rows, &self->outcome);
    lks_write_options options = {context, who->store, .mode = LKS_WRITE_OVERWRITE};
    options.partition_by = self->role == REPARTITION ? keys : NULL;
    options.partition_by_count = self->role == REPARTITION && !world.is_partitioned;
    if (status == LKS_OK)
        status = lks_write("t/", &rows, &options, NULL, &self->outcome);
    if (status != LKS_OK && rows.release && lks_stream_error(&rows, NULL) != LKS_OK)
        status = lks_stream_error(&rows, &self->outcome);
    if (rows.release)
        rows.release(&rows);
    lks_query_free(query);
    return status;
}

/* A lazy read first lists one partition, so that the others are listed later than it. */
static lks_status use_table(const actor *who, lks_store *store, deed *self, lks_context *context)
{
    lks_table *table;
    lks_table_options options = {context, store, .partition_types = "k:int64"};
    lks_status status = lks_table_open(&table, "t", &options, &self->outcome);
    if (status == LKS_OK && self->role == READ_LAZILY) {
        (void)count_batches(table, "k = 1", self);
        memset(self->rows, 0, sizeof self->rows);
    }
    if (status == LKS_OK)
        status = self->role >= READ ? count_batches(table, "number >= 0", self)
                                    : compact(who, table, self, context);
    lks_table_close(table);
    return status;
}

static void act(actor *self)
{
    static const lks_write_mode modes[] = {[APPEND] = LKS_WRITE_APPEND,
                                           [OVERWRITE] = LKS_WRITE_OVERWRITE,
                                           [CREATE] = LKS_WRITE_CREATE};
    lks_context *context;
    if (lks_context_open(&context, &(lks_context_options){.threads = 1}, NULL) != LKS_OK)
        abort();
    deed *first = self->argument;
    size_t turns = first->role == APPEND || first->role >= READ ? TURNS : 1;
    for (deed *next = first; next < first + turns && !self->was_killed; next++) {
        role what = next->role = first->role;
        next->was_tried = true;
        next->began = scheduler_now(self);
        lks_write_options options = {context, .partition_by_count = world.is_partitioned};
        options.mode = what <= CREATE ? modes[what] : LKS_WRITE_CREATE;
        next->outcome.status = what == APPEND || what == OVERWRITE || what == CREATE
                                   ? write_batch(self, self->store, "t/", next, options)
                                   : use_table(self, self->store, next, context);
        next->ended = scheduler_now(self);
        next->is_in_doubt = next->outcome.status != LKS_OK &&
                            (self->was_killed || strstr(next->outcome.message, "be committed") ||
                             strstr(next->outcome.message, "are committed"));
    }
    lks_context_close(context);
}

static void expect(bool holds, const char *what, const deed *one, const deed *other)
{
    if (!holds)
        fail_msg("seed %llu: %s: deeds %td (%s) and %td (%s)", (unsigned long long)world.seed, what,
                 one - world.deeds, lks_status_name(one->outcome.status), other - world.deeds,
                 lks_status_name(other->outcome.status));
}

static bool is_acknowledged(const deed *write)
{
    return write->was_tried && write->outcome.status == LKS_OK;
}

static bool may_be_committed(const deed *write)
{
    return is_acknowledged(write) || write->is_in_doubt;
}

/* Whether an overwrite may have seen the write, and replaced it before the read ended. */
static bool may_be_replaced(const deed *write, const deed *read)
{
    for (const deed *other = world.deeds; other < world.deeds + FIRST_BATCH; other++) {
        if (other != write && other->role == OVERWRITE && may_be_committed(other) &&
            other->opened >= write->began && other->began <= read->ended)
            return true;
    }
    return false;
}

static void check_read(const deed *read)
{
    size_t bases = 0;
    bool must_have_base = world.has_first_batch;
    for (const deed *write = world.deeds; write < world.deeds + BATCH_COUNT; write++) {
        unsigned rows = read->rows[write - world.deeds];
        bool is_batch = write->role == APPEND || write->role == OVERWRITE || write->role == CREATE;
        expect(rows == 0 || rows == BATCH_ROWS, "a commit is torn, doubled or changed", read,
               write);
        bool is_alone = write->role == APPEND && !world.is_partitioned && read->ended < SIZE_MAX;
        expect(rows == 0 || may_be_committed(write) || (is_alone && read->began <= write->ended),
               "a failed write is seen", read, write);
        if (is_batch && is_acknowledged(write) && write->ended <= read->began)
            expect(rows > 0 || may_be_replaced(write, read), "a commit is lost", read, write);
        bases += rows > 0 && write->role != APPEND;
    }
    expect(bases <= 1 && bases >= must_have_base, "not one write's rows are the table's", read,
           read);
}

static void check_deed(const deed *one)
{
    lks_status status = one->outcome.status;
    (status == LKS_OK ? succeeded : failed)[one->role]++;
    bool is_fair = status == LKS_OK || lks_status_is_retryable(status) ||
                   (status == LKS_ERROR_EXISTS && one->role == CREATE) ||
                   (status == LKS_ERROR_SCHEMA && one->role == APPEND) ||
                   (status == LKS_ERROR_NOT_FOUND && !world.has_first_batch);
    expect(is_fair, "an error is of the wrong kind", one, one);
    if (one->role >= READ && status == LKS_OK)
        check_read(one);
}

/* Another tool's table is files alone, with no journal. */
static void make_table(lks_store *memory, bool is_foreign)
{
    deed *first = &world.deeds[FIRST_BATCH];
    *first = (deed){.role = CREATE, .was_tried = true};
    lks_write_options options = {.partition_by_count = world.is_partitioned};
    assert_int_equal(write_batch(NULL, memory, "t/", first, options), LKS_OK);
    void *self;
    const lks_store_operations *calls = lks_store_implementation(memory, &self);
    const char *record = world.is_partitioned ? "t/_lakesift/partitions-1-1=%22k%22%3Aint64"
                                              : "t/_lakesift/partitions-1-1=";
    first->outcome.status = LKS_OK;
    if (is_foreign)
        assert_int_equal(calls->remove(self, record, NULL), LKS_OK);
}

static void play(uint64_t seed, const role *roles, size_t role_count, bool has_faults)
{
    lks_error error;
    memset(&world, 0, sizeof world);
    world.seed = seed;
    seed = seed * 0x9e3779b97f4a7c15U + role_count;
    world.is_partitioned = next_random(&seed) % 4 > 0;
    world.has_first_batch = roles[0] != CREATE;
    schedule plan = {.is_remote = next_random(&seed) % 2, .listings = next_random(&seed) % 2};
    plan.seed = next_random(&seed);
    bool is_foreign = next_random(&seed) % 4 == 0;
    /* One remote page that shows no journal is taken to be of one instant. */
    if (plan.is_remote && (is_foreign || !world.has_first_batch))
        plan.listings = LISTS_AT_ONCE;
    CHECK_OK(lks_store_open_memory(&plan.memory, &error));
    if (world.has_first_batch)
        make_table(plan.memory, is_foreign);

    actor actors[MOST_ACTORS] = {0};
    for (size_t i = 0; i < role_count; i++) {
        world.deeds[i * TURNS].role = roles[i];
        actors[i] = (actor){.run = act, .argument = &world.deeds[i * TURNS]};
        if (has_faults)
            actor_draw_fault(&actors[i], &plan, &seed);
    }
    scheduler_run(&plan, actors, role_count);

    for (const deed *one = world.deeds; one < world.deeds + FIRST_BATCH; one++) {
        if (one->was_tried)
            check_deed(one);
    }
    deed *last = &world.deeds[FIRST_BATCH - 1];
    *last = (deed){.role = READ, .was_tried = true, .began = SIZE_MAX, .ended = SIZE_MAX};
    lks_status status = last->outcome.status = use_table(NULL, plan.memory, last, NULL);
    expect(status == LKS_OK || (status == LKS_ERROR_NOT_FOUND && !world.has_first_batch),
           "the table is left unreadable", last, last);
    check_read(last);
    lks_store_close(plan.memory);
}

static void play_all(const role *roles, size_t count, bool has_faults)
{
    memset(succeeded, 0, sizeof succeeded);
    memset(failed, 0, sizeof failed);
    for (uint64_t seed = 0; seed < seed_count; seed++)
        play(seed, roles, count, has_faults);
    for (size_t i = 0; i < count; i++)
        assert_true(succeeded[roles[i]] > seed_count / 20);
}

#define PLAY(has_faults, ...) \
    play_all((role[]){__VA_ARGS__}, COUNT_OF(((role[]){__VA_ARGS__})), has_faults)

static void appenders_fail_neither_each_other_nor_readers(void **state)
{
    (void)state;
    PLAY(false, APPEND, APPEND, APPEND, READ, READ_LAZILY);
    assert_int_equal(failed[APPEND] + failed[READ] + failed[READ_LAZILY], 0);
}

static void compaction_and_appends_do_not_fail_each_other(void **state)
{
    (void)state;
    PLAY(false, APPEND, APPEND, COMPACT, READ, READ_LAZILY);
    assert_int_equal(failed[APPEND] + failed[COMPACT], 0);
}

static void of_overwrites_that_meet_one_stands(void **state)
{
    (void)state;
    PLAY(false, OVERWRITE, OVERWRITE, COMPACT, APPEND, READ);
    assert_true(failed[OVERWRITE] > 0);
}

static void of_writes_that_make_a_table_one_stands(void **state)
{
    (void)state;
    PLAY(false, CREATE, CREATE, CREATE, READ);
    assert_int_equal(succeeded[CREATE], seed_count);
    PLAY(false, CREATE, APPEND, APPEND, READ);
}

static void no_file_is_left_with_the_old_keys(void **state)
{
    (void)state;
    PLAY(false, REPARTITION, APPEND, READ);
}

static void kills_and_lost_replies_leave_whole_commits(void **state)
{
    (void)state;
    PLAY(true, APPEND, APPEND, COMPACT, COMPACT, READ_LAZILY);
    PLAY(true, OVERWRITE, OVERWRITE, APPEND, COMPACT, READ);
}

int main(int count, char **arguments)
{
    if (count > 1)
        seed_count = strtoull(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appenders_fail_neither_each_other_nor_readers),
        cmocka_unit_test(compaction_and_appends_do_not_fail_each_other),
        cmocka_unit_test(of_overwrites_that_meet_one_stands),
        cmocka_unit_test(of_writes_that_make_a_table_one_stands),
        cmocka_unit_test(no_file_is_left_with_the_old_keys),
        cmocka_unit_test(kills_and_lost_replies_leave_whole_commits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
