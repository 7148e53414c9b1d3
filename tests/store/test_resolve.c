#include "store/resolve.h"

#include "lakesift/remote.h"
#include "support/check.h"

static void local_paths_stay_and_file_uris_are_decoded(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"data/a%20b", "data/a%20b"},     {"a:b/c", "a:b/c"},
        {"x=s3://y", "x=s3://y"},         {"file:///a%20b/100%", "/a b/100%"},
        {"FILE://localhost/a+b", "/a+b"}, {"file:/a/b", "/a/b"},
    };
    lks_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        store_location location;
        CHECK_OK(store_resolve(&location, cases[i][0], NULL, 0, NULL, &error));
        assert_false(location.store->operations.is_remote);
        assert_string_equal(location.path, cases[i][1]);
        store_location_free(&location);
    }
}

static void a_uri_that_names_no_store_is_refused(void **state)
{
    (void)state;
    lks_error error;
    lks_store *store;
    CHECK_FAILS(lks_store_open_uri(&store, NULL, "ftp://host/x", NULL, &error),
                LKS_ERROR_UNSUPPORTED, "ftp://");
    CHECK_FAILS(lks_store_open_uri(&store, NULL, "file://data/x", NULL, &error), LKS_ERROR_ARGUMENT,
                "file:///");
    CHECK_FAILS(lks_store_open_uri(&store, NULL, "file:///a%00b", NULL, &error), LKS_ERROR_ARGUMENT,
                "%00");
    CHECK_FAILS(lks_store_open_uri(&store, NULL, "AccountName=a;AccountKey=b", NULL, &error),
                LKS_ERROR_ARGUMENT, "connection_string");
}

static void a_local_store_holds_no_remote_object(void **state)
{
    (void)state;
    lks_error error;
    lks_store *store;
    arena memory = {0};
    const char *path;
    CHECK_OK(lks_store_open_local(&store, &error));
    CHECK_OK(store_locate(store, "/a%20b", URI_ENCODED, &memory, &path, &error));
    assert_string_equal(path, "/a b");
    CHECK_FAILS(store_locate(store, "s3://bucket/a", URI_ENCODED, &memory, &path, &error),
                LKS_ERROR_DENIED, "outside");
    arena_free(&memory);
    lks_store_close(store);
}

static void count_release(void *argument)
{
    ++*(int *)argument;
}

static void credentials_that_are_not_used_are_released_once(void **state)
{
    (void)state;
    int releases = 0;
    lks_store_options options = {.credentials_argument = &releases,
                                 .release_credentials = count_release};
    lks_store *store;
    assert_int_equal(lks_store_open_uri(&store, NULL, "folder", &options, NULL), LKS_OK);
    lks_store_close(store);
    assert_int_not_equal(lks_store_open_uri(&store, NULL, "s3://", &options, NULL), LKS_OK);
    assert_int_equal(releases, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_paths_stay_and_file_uris_are_decoded),
        cmocka_unit_test(a_uri_that_names_no_store_is_refused),
        cmocka_unit_test(a_local_store_holds_no_remote_object),
        cmocka_unit_test(credentials_that_are_not_used_are_released_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
