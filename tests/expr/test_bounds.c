/* The one evaluator over bounds, on every small range of one integer column. */
#include "support/check.h"

#include "expr/predicate/predicate.h"
#include "expr/syntax/parser.h"
#include "lakesift/context.h"

enum { REACH = 7 };

typedef struct filter_case {
    const char *text;
    const char *passes; /* for each number from -REACH on, and then for null */
    bool is_exact;      /* the verdict must be the best that bounds allow */
} filter_case;

static const filter_case CASES[] = {
    {"x = 2", ".........#......", true},
    {"x <> 2", "#########.#####.", true},
    {"NOT (x < 2.5)", "..........#####.", true},
    {"x BETWEEN -1 AND 1", "......###.......", true},
    {"x IN (1, 2, 3, 6)", "........###..#..", true},
    {"x NOT IN (1, NULL)", "................", true},
    {"x IS NULL", "...............#", true},
    {"x IS DISTINCT FROM 0", "#######.########", true},
    {"x < -5 OR x > 5 OR x IS NULL", "##...........###", false},
    {"x + 1 < 0", "######..........", true},
    {"3 - x > 5", "#####...........", true},
    {"x * -2 >= 8", "####............", true},
    {"x // 3 = 0", ".....#####......", false},
    {"x % 2 = 0", ".#.#.#.#.#.#.#..", false},
    {"abs(x) > 5", "##...........##.", false},
    {"coalesce(x, 9) > 6", "..............##", false},
};

static void check_range(const filter_case *one, const predicate *filter, int low, int high,
                        bool has_null)
{
    size_t passing = has_null && one->passes[2 * REACH + 1] == '#';
    for (int x = low; x <= high; x++)
        passing += one->passes[x + REACH] == '#';
    verdict best = passing == 0                                     ? MATCHES_NONE
                   : passing == (size_t)(high - low + 1) + has_null ? MATCHES_ALL
                                                                    : MATCHES_SOME;
    bounds known = bounds_unknown();
    known.min = (value){VALUE_INTEGER, .integer = low};
    known.max = (value){VALUE_INTEGER, .integer = high};
    known.no_nulls = !has_null;
    verdict found = predicate_test_bounds(filter, &known);
    if (found != best && (one->is_exact || found != MATCHES_SOME))
        fail_msg("%s on %d to %d%s: %d, not %d", one->text, low, high, has_null ? " and null" : "",
                 found, best);
}

static void verdicts_are_true_and_as_sharp_as_promised(void **state)
{
    (void)state;
    lks_error error;
    field column = {.name = "x", .type = TYPE_INT32, .nullable = true};
    field schema = {.name = "", .type = TYPE_STRUCT, .children = &column, .child_count = 1};
    bind_options options = {.schema = &schema};
    CHECK_OK(lks_context_open(&options.context, NULL, &error));
    for (const filter_case *one = CASES; one < CASES + COUNT_OF(CASES); one++) {
        arena memory = {0};
        column_set columns = {0};
        const expression *parsed;
        const predicate *filter;
        CHECK_OK(filter_parse(one->text, NULL, &memory, &parsed, &error));
        CHECK_OK(predicate_bind(parsed, &options, &columns, &memory, &filter, &error));
        for (int low = -REACH; low <= REACH; low++) {
            for (int high = low; high <= REACH; high++) {
                check_range(one, filter, low, high, false);
                check_range(one, filter, low, high, true);
            }
        }
        arena_free(&memory);
    }
    lks_context_close(options.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_are_true_and_as_sharp_as_promised)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
