/* What must hold of every row of the table of functions. */
#include "support/check.h"

#include "expr/function/function.h"

#include <stdio.h>

static void expect(bool holds, const function *row, const char *what)
{
    if (!holds)
        fail_msg("%s(%s) %s", row->names, row->parameters, what);
}

static void each_row_has_one_way_to_be_worked_out(void **state)
{
    (void)state;
    size_t count = 0;
    for (const function *row = function_next(NULL); row; row = function_next(row), count++) {
        bool has_kernel = row->each_row || row->all_rows;
        expect(has_kernel || row->definition || row->resolve || row->is_aggregate, row, "has none");
        expect(!(has_kernel && row->definition), row, "has two");
        expect(!(row->direction && row->widen), row, "has two ways to pass bounds");
        expect(!row->parameters[strspn(row->parameters, "abidnsxcythvulmr?*")], row,
               "has an unknown parameter");
    }
    assert_true(count > 100);
}

static void each_name_finds_its_row_and_no_earlier_row_hides_it(void **state)
{
    (void)state;
    for (const function *row = function_next(NULL); row; row = function_next(row)) {
        for (const char *rest = row->names; *rest; rest += strspn(rest, " ")) {
            char name[64];
            size_t size = strcspn(rest, " ");
            (void)snprintf(name, sizeof name, "%.*s", (int)size, rest);
            rest += size;
            const function *found = function_find(name, NULL);
            for (; found && found != row; found = function_find(name, found))
                expect(strcmp(found->parameters, row->parameters) != 0, row, "is hidden");
            expect(found == row, row, "is not found");
        }
    }
    assert_null(function_find("su", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_has_one_way_to_be_worked_out),
        cmocka_unit_test(each_name_finds_its_row_and_no_earlier_row_hides_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
