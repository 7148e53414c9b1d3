/* Appends, replacements, deletes, compactions, vacuums and reads of one table, in both formats: in
 * seeded interleavings, and alone with a fault at each step. Each deed has rows of its own, so a
 * reader can tell which deeds it saw, and whether whole. Give a number to try that many seeds;
 * with few, only some of the steps are tried too. */
#include "support/check.h"
#include "support/counting_store.h"
#include "support/scheduler.h"

#include "base/util.h"
#include "lakesift/lakesift.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct row {
    int64_t lot, author, number, k;
} row;
LKS_MAPPING(row, LKS_COLUMN(lot), LKS_COLUMN(author), LKS_COLUMN(number), LKS_COLUMN(k));

enum { BATCH_ROWS = 6, PARTITIONS = 2, MOST_ACTORS = 6, TURNS = 3, USUAL_SEEDS = 30 };

/* The table starts with two batches. Replacements take the place of the first, and a delete takes
 * the row of the second that has its actor's number. */
enum { FIRST_REPLACED = MOST_ACTORS * TURNS, THINNED, DEED_COUNT };
enum { LOT_APPENDED, LOT_REPLACED, LOT_THINNED };

typedef enum { APPEND, REPLACE, DELETE, COMPACT, VACUUM, READ } role;

/* Times are the scheduler's. */
typedef struct deed {
    role role;
    bool was_tried, is_in_doubt;
    size_t began, ended;
    lks_error outcome;
    unsigned found[DEED_COUNT][BATCH_ROWS]; /* by a read */
} deed;

static struct {
    char name[64];
    const char *format;
    deed deeds[DEED_COUNT];
} world;

static const char *const FORMATS[] = {"delta", "parquet"};
static size_t seed_count = USUAL_SEEDS;
static size_t succeeded[READ + 1], failed[READ + 1];

static lks_status write_batch(lks_store *store, lks_context *context, deed *self, int64_t lot)
{
    static const char *const keys[] = {"k"};
    static const lks_key_value often = {"delta.checkpointInterval", "3"};
    row rows[BATCH_ROWS];
    for (int64_t i = 0; i < BATCH_ROWS; i++)
        rows[i] = (row){lot, self - world.deeds, i, i % PARTITIONS};
    lks_write_options options = {context, store, .partition_by = keys, .partition_by_count = 1};
    if (self == &world.deeds[FIRST_REPLACED]) {
        options.table_format = world.format;
        options.table_properties = &often;
        options.table_property_count = world.format == FORMATS[0];
    } else if (self->role == REPLACE) {
        options.replace_where = "lot = 1";
    } else {
        options.mode = LKS_WRITE_APPEND;
    }
    return lks_write_rows("t/", LKS_ROWS(row, rows), BATCH_ROWS, &options, &self->outcome);
}

static lks_status read_rows(lks_query *query, deed *self)
{
    lks_rows *rows;
    lks_status status = lks_query_rows(query, &rows, LKS_MAPPING_OF(row), &self->outcome);
    if (status != LKS_OK)
        return status;
    LKS_FOR_EACH (row, one, rows)
        self->found[one->author][one->number] += one->k == one->number % PARTITIONS ? 1 : 1000;
    return lks_rows_close(rows, &self->outcome);
}

static lks_status use_table(lks_table *table, deed *self)
{
    if (self->role == VACUUM)
        return lks_table_vacuum(table, &(lks_upkeep_options){.older_than = "0s", .force = true},
                                NULL, &self->outcome);
    char filter[64];
    (void)snprintf(filter, sizeof filter, "lot = 2 AND number = %td", (self - world.deeds) / TURNS);
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, self->role == DELETE ? filter : "number >= 0");
    lks_status status = self->role == READ ? read_rows(query, self)
                        : self->role == DELETE
                            ? lks_query_delete(query, NULL, NULL, &self->outcome)
                            : lks_query_compact(query, NULL, NULL, &self->outcome);
    lks_query_free(query);
    return status;
}

static void perform(deed *self, lks_store *store)
{
    lks_context *context;
    if (lks_context_open(&context, &(lks_context_options){.threads = 1}, NULL) != LKS_OK)
        abort();
    lks_status status;
    if (self->role <= REPLACE) {
        status =
            write_batch(store, context, self, self->role == APPEND ? LOT_APPENDED : LOT_REPLACED);
    } else {
        lks_table *table;
        status = lks_table_open(&table, "t", &(lks_table_options){context, .store = store},
                                &self->outcome);
        if (status == LKS_OK)
            status = use_table(table, self);
        lks_table_close(table);
    }
    lks_context_close(context);
    self->was_tried = true;
    self->outcome.status = status;
    self->is_in_doubt = status != LKS_OK && strstr(self->outcome.message, "committed") &&
                        !strstr(self->outcome.message, "not committed");
}

static void act(actor *self)
{
    deed *first = self->argument;
    size_t turns = first->role == DELETE || first->role == REPLACE ? 1 : TURNS;
    for (deed *next = first; next < first + turns && !self->was_killed; next++) {
        next->role = first->role;
        next->began = scheduler_now(self);
        perform(next, self->store);
        next->ended = scheduler_now(self);
        next->is_in_doubt |= next->outcome.status != LKS_OK && self->was_killed;
    }
}

static void act_once(actor *self)
{
    deed *only = self->argument;
    perform(only, self->store);
    only->is_in_doubt |= only->outcome.status != LKS_OK && self->was_killed;
}

static void expect(bool holds, const char *what, const deed *one)
{
    if (!holds)
        fail_msg("%s, %s: %s: deed %td, %s", world.format, world.name, what, one - world.deeds,
                 one->outcome.status == LKS_OK ? "done" : one->outcome.message);
}

static bool is_done_by(const deed *write, size_t time)
{
    return write->was_tried && write->outcome.status == LKS_OK && write->ended <= time;
}

static bool may_be_done(const deed *write)
{
    return is_done_by(write, SIZE_MAX) || write->is_in_doubt;
}

static bool is_replaced_by(const deed *write, size_t time)
{
    for (const deed *other = world.deeds; other < world.deeds + FIRST_REPLACED; other++) {
        if (other != write && other->role == REPLACE && is_done_by(other, time) &&
            is_done_by(write, other->began))
            return true;
    }
    return false;
}

static void check_read(const deed *read)
{
    size_t replacements = 0;
    for (const deed *write = world.deeds; write < world.deeds + THINNED; write++) {
        const unsigned *found = read->found[write - world.deeds];
        for (size_t i = 0; i < BATCH_ROWS; i++)
            expect(found[i] == found[0] && found[i] <= 1, "a commit is torn or doubled", write);
        expect(!found[0] || may_be_done(write), "a failed write is seen", write);
        if (write->role == APPEND)
            expect(found[0] || !is_done_by(write, read->began), "an append is lost", write);
        if (write->role == REPLACE && found[0]) {
            expect(!is_replaced_by(write, read->began), "replaced rows are back", write);
            replacements++;
        }
    }
    expect(replacements == 1, "not one replacement stands", read);
    for (size_t i = 0; i < BATCH_ROWS; i++) {
        const deed *taker = &world.deeds[i * TURNS];
        bool deletes = taker->role == DELETE;
        unsigned found = read->found[THINNED][i];
        expect(found <= !(deletes && is_done_by(taker, read->began)), "a row is back", taker);
        expect(found || (deletes && may_be_done(taker)), "a row is lost", taker);
    }
}

static lks_store *new_world(const char *format)
{
    lks_error error;
    lks_store *memory;
    memset(world.deeds, 0, sizeof world.deeds);
    world.format = format;
    CHECK_OK(lks_store_open_memory(&memory, &error));
    for (int64_t i = FIRST_REPLACED; i <= THINNED; i++) {
        deed *first = &world.deeds[i];
        *first = (deed){.role = i == THINNED ? APPEND : REPLACE, .was_tried = true};
        int64_t lot = i == THINNED ? LOT_THINNED : LOT_REPLACED;
        first->outcome.status = write_batch(memory, NULL, first, lot);
        expect(first->outcome.status == LKS_OK, "no table is made", first);
    }
    return memory;
}

/* Whatever has happened, the table reads rightly, and still does after more upkeep. */
static void end_world(lks_store *memory)
{
    static const role afterwards[] = {READ, VACUUM, READ, COMPACT, VACUUM, READ};
    deed *last = &world.deeds[FIRST_REPLACED - 1];
    for (size_t i = 0; i < COUNT_OF(afterwards); i++) {
        *last = (deed){.role = afterwards[i], .began = SIZE_MAX, .ended = SIZE_MAX};
        perform(last, memory);
        expect(last->outcome.status == LKS_OK, "the table is left unusable", last);
        if (last->role == READ)
            check_read(last);
    }
    lks_store_close(memory);
}

static void play(const char *format, uint64_t seed, const role *roles, size_t count,
                 bool has_faults)
{
    (void)snprintf(world.name, sizeof world.name, "seed %llu", (unsigned long long)seed);
    seed = seed * 0x9e3779b97f4a7c15U + count;
    schedule plan = {.memory = new_world(format), .is_remote = next_random(&seed) % 2};
    plan.listings = next_random(&seed) % 3 == 0 ? LISTS_IN_ORDER : LISTS_AT_ONCE;
    plan.seed = next_random(&seed);
    actor actors[MOST_ACTORS] = {0};
    bool cuts_history = false; /* and so may take files from under those who read them */
    for (size_t i = 0; i < count; i++) {
        cuts_history |= roles[i] == VACUUM && format == FORMATS[0];
        world.deeds[i * TURNS].role = roles[i];
        actors[i] = (actor){.run = act, .argument = &world.deeds[i * TURNS]};
        if (has_faults)
            actor_draw_fault(&actors[i], &plan, &seed);
    }
    scheduler_run(&plan, actors, count);
    for (const deed *one = world.deeds; one < world.deeds + FIRST_REPLACED; one++) {
        lks_status status = one->outcome.status;
        (status == LKS_OK ? succeeded : failed)[one->role] += one->was_tried;
        bool is_outrun = cuts_history && one->role != APPEND && status == LKS_ERROR_NOT_FOUND;
        expect(status == LKS_OK || lks_status_is_retryable(status) || is_outrun,
               "an error is final", one);
        if (one->was_tried && one->role == READ && status == LKS_OK)
            check_read(one);
    }
    end_world(plan.memory);
}

static void play_all(const role *roles, size_t count, bool has_faults)
{
    memset(failed, 0, sizeof failed);
    for (size_t format = 0; format < COUNT_OF(FORMATS); format++) {
        memset(succeeded, 0, sizeof succeeded);
        for (uint64_t seed = 0; seed < seed_count; seed++)
            play(FORMATS[format], seed, roles, count, has_faults);
        for (size_t i = 0; i < count; i++)
            assert_true(succeeded[roles[i]] > seed_count / 5);
    }
}

#define PLAY(has_faults, ...) \
    play_all((role[]){__VA_ARGS__}, COUNT_OF(((role[]){__VA_ARGS__})), has_faults)

static void appends_and_upkeep_do_not_fail_each_other(void **state)
{
    (void)state;
    PLAY(false, APPEND, APPEND, DELETE, COMPACT, READ);
    assert_int_equal(failed[APPEND] + failed[DELETE] + failed[COMPACT], 0);
}

static void a_vacuum_spares_running_writes(void **state)
{
    (void)state;
    PLAY(false, APPEND, VACUUM, DELETE, APPEND, READ);
    assert_int_equal(failed[APPEND] + failed[VACUUM], 0);
}

static void writes_that_take_the_same_rows_take_turns(void **state)
{
    (void)state;
    PLAY(false, DELETE, DELETE, COMPACT, COMPACT, READ);
    PLAY(false, REPLACE, REPLACE, COMPACT, DELETE, READ);
}

static void kills_and_lost_replies_leave_whole_commits(void **state)
{
    (void)state;
    PLAY(true, APPEND, REPLACE, DELETE, COMPACT, VACUUM);
    PLAY(true, DELETE, APPEND, REPLACE, REPLACE, READ);
}

typedef enum { KILL, LOST_REPLY, FAILED_CALL } fault_kind;

/* Returns whether the deed had as many steps as that. */
static bool strike(const char *format, role what, fault_kind fault, size_t step, bool is_remote)
{
    (void)snprintf(world.name, sizeof world.name, "role %d, fault %d at step %zu", what, fault,
                   step);
    schedule plan = {.memory = new_world(format), .is_remote = is_remote};
    deed *only = &world.deeds[0];
    only->role = what;
    bool was_struck;
    if (fault == FAILED_CALL) {
        lks_store *store = counting_store_new(plan.memory, is_remote);
        counting_store_fail(store, step, LKS_ERROR_IO);
        perform(only, store);
        was_struck = counting_store_has_failed(store);
        assert_int_equal(counted_open_now(store), 0);
        lks_store_close(store);
    } else {
        actor alone = {act_once, only, .killed_at = step + (fault == LOST_REPLY ? 1000 : 0)};
        alone.reply_lost_at = fault == LOST_REPLY ? step : 0;
        scheduler_run(&plan, &alone, 1);
        was_struck = alone.was_killed;
    }
    end_world(plan.memory);
    return was_struck;
}

static void a_fault_at_any_step_leaves_the_old_version_or_the_new(void **state)
{
    (void)state;
    size_t stride = seed_count < USUAL_SEEDS ? 10 : 1;
    for (size_t i = 0; i < 2 * COUNT_OF(FORMATS); i++) {
        for (role what = APPEND; what <= VACUUM; what++) {
            size_t step = 1;
            for (; strike(FORMATS[i / 2], what, KILL, step, i % 2); step += stride)
                strike(FORMATS[i / 2], what, LOST_REPLY, step, i % 2);
            assert_true(step > 3);
            for (step = 1; strike(FORMATS[i / 2], what, FAILED_CALL, step, i % 2); step += stride)
                continue;
            assert_true(step > 3);
        }
    }
}

int main(int count, char **arguments)
{
    if (count > 1)
        seed_count = strtoull(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appends_and_upkeep_do_not_fail_each_other),
        cmocka_unit_test(a_vacuum_spares_running_writes),
        cmocka_unit_test(writes_that_take_the_same_rows_take_turns),
        cmocka_unit_test(kills_and_lost_replies_leave_whole_commits),
        cmocka_unit_test(a_fault_at_any_step_leaves_the_old_version_or_the_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
