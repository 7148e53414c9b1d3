/* What the local and the memory store both promise, and then what each does alone. */
#include "base/text.h"
#include "store/store.h"
#include "support/check.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct fixture {
    scratch *folder;
    lks_store *store;
} fixture;

static lks_error error;

static int set_up(void **state, lks_status (*open)(lks_store **, lks_error *))
{
    static fixture the;
    the.folder = scratch_new();
    *state = &the;
    return open(&the.store, &error) != LKS_OK;
}

static int set_up_local(void **state)
{
    return set_up(state, lks_store_open_local);
}

static int set_up_memory(void **state)
{
    return set_up(state, lks_store_open_memory);
}

static int tear_down(void **state)
{
    const fixture *the = *state;
    lks_store_close(the->store);
    scratch_free(the->folder);
    return 0;
}

static const char *put(const fixture *the, const char *name, const char *text)
{
    const char *path = scratch_path(the->folder, name);
    store_put(the->store, path, text, strlen(text));
    return path;
}

static lks_status read_start(const store_object *object, char *text, size_t size)
{
    text[size] = '\0';
    return store_object_read(object, &(lks_range){0, size, text}, 1, NULL, &error);
}

static void check_content(const fixture *the, const char *name, const char *expected)
{
    store_object object;
    char text[32];
    CHECK_OK(store_object_open(&object, the->store, scratch_path(the->folder, name), NULL, NULL,
                               &error));
    CHECK_OK(read_start(&object, text, object.info.size));
    assert_string_equal(text, expected);
    store_object_close(&object);
}

typedef struct names {
    char items[8][48];
    size_t count;
} names;

static lks_status note_name(void *argument, const char *name, const lks_object_info *info,
                            lks_error *unused)
{
    (void)unused;
    names *found = argument;
    assert_in_range(found->count, 0, COUNT_OF(found->items) - 1);
    (void)snprintf(found->items[found->count++], sizeof found->items[0], "%s%s", name,
                   info->is_folder ? "/" : "");
    return LKS_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void check_listing(const fixture *the, const char *folder, const char *expected)
{
    names found = {0};
    lks_list_request request = {scratch_path(the->folder, folder), .on_entry = note_name, &found};
    CHECK_OK(store_list(the->store, &request, NULL, &error));
    qsort(found.items, found.count, sizeof found.items[0], compare_names);
    text_builder text = {0};
    for (size_t i = 0; i < found.count; i++)
        text_format(&text, "%s%s", i > 0 ? " " : "", found.items[i]);
    assert_string_equal(text_view(&text), expected);
    text_free(&text);
}

static void *start_upload(const fixture *the, const char *name, const char *text)
{
    const lks_store_operations *calls = &the->store->operations;
    void *upload;
    CHECK_OK(calls->create(the->store->self, scratch_path(the->folder, name), &upload, &error));
    CHECK_OK(calls->append(the->store->self, upload, text, strlen(text), &error));
    return upload;
}

static void lists_files_and_folders_once_each(void **state)
{
    const fixture *the = *state;
    put(the, "t/a/1", "x");
    put(the, "t/a/2", "x");
    put(the, "t/a.b", "x");
    put(the, "t/été 売上", "x");
    put(the, "t2/c", "x");
    check_listing(the, "t", "a.b a/ été 売上");
    lks_object_info info;
    CHECK_OK(store_stat(the->store, scratch_path(the->folder, "t/a"), &info, NULL, &error));
    assert_true(info.is_folder);
    CHECK_FAILS(store_stat(the->store, scratch_path(the->folder, "t/b"), &info, NULL, &error),
                LKS_ERROR_NOT_FOUND, "t/b: no such file");
}

static void an_upload_appears_only_when_published(void **state)
{
    const fixture *the = *state;
    lks_object_info info;
    void *upload = start_upload(the, "new/deep/file", "whole");
    const char *path = scratch_path(the->folder, "new/deep/file");
    CHECK_FAILS(store_stat(the->store, path, &info, NULL, &error), LKS_ERROR_NOT_FOUND, "");
    CHECK_OK(the->store->operations.publish(the->store->self, upload, false, &error));
    check_content(the, "new/deep/file", "whole");
    check_listing(the, "new/deep", "file");
    CHECK_OK(the->store->operations.remove(the->store->self, path, &error));
    CHECK_FAILS(the->store->operations.remove(the->store->self, path, &error), LKS_ERROR_NOT_FOUND,
                "");
}

static void of_two_uploads_to_one_name_the_first_stands(void **state)
{
    const fixture *the = *state;
    void *first = start_upload(the, "file", "first");
    void *second = start_upload(the, "file", "second");
    CHECK_OK(the->store->operations.publish(the->store->self, first, false, &error));
    CHECK_FAILS(the->store->operations.publish(the->store->self, second, false, &error),
                LKS_ERROR_EXISTS, "");
    check_content(the, "file", "first");
    check_listing(the, "", "file");
}

static void a_discarded_upload_leaves_nothing(void **state)
{
    const fixture *the = *state;
    the->store->operations.discard(the->store->self, start_upload(the, "a/b/c", "text"));
    check_listing(the, "", "");
}

static void the_version_changes_with_the_content(void **state)
{
    const fixture *the = *state;
    lks_object_info before;
    lks_object_info after;
    store_object object;
    CHECK_OK(store_stat(the->store, put(the, "file", "one"), &before, NULL, &error));
    const char *path = put(the, "file", "two");
    CHECK_OK(store_stat(the->store, path, &after, NULL, &error));
    assert_string_not_equal(before.version, after.version);
    CHECK_OK(store_object_open(&object, the->store, path, &before, NULL, &error));
    assert_string_equal(object.info.version, after.version);
    store_object_close(&object);
}

static void a_path_may_be_longer_than_260_characters(void **state)
{
    char name[400];
    (void)snprintf(name, sizeof name, "%0120d/%0120d/%0120d", 1, 2, 3);
    put(*state, name, "far");
    check_content(*state, name, "far");
}

static void a_file_rewritten_in_place_is_noticed(void **state)
{
    const fixture *the = *state;
    static const char *const contents[] = {"01", "0123456789 and more"};
    static const char *const causes[] = {"cut short", "rewritten"};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        const char *path = put(the, "file", "0123456789");
        store_object object;
        char text[8];
        CHECK_OK(store_object_open(&object, the->store, path, NULL, NULL, &error));
        FILE *file = fopen(path, "wb");
        assert_true(fputs(contents[i], file) >= 0 && fclose(file) == 0);
        CHECK_FAILS(read_start(&object, text, 2), LKS_ERROR_CHANGED, causes[i]);
        store_object_close(&object);
    }
}

static void count_release(void *count)
{
    ++*(int *)count;
}

static void borrowed_bytes_are_released_after_their_last_reader(void **state)
{
    const fixture *the = *state;
    int releases = 0;
    store_object object;
    const void *data;
    size_t size;
    static const char bytes[] = "abc";
    CHECK_OK(lks_memory_store_put(the->store, "x", bytes, 3, count_release, &releases, &error));
    CHECK_OK(lks_memory_store_get(the->store, "x", &data, &size, &error));
    assert_ptr_equal(data, bytes);
    CHECK_OK(store_object_open(&object, the->store, "x", NULL, NULL, &error));
    CHECK_OK(lks_memory_store_put(the->store, "x", NULL, 0, NULL, NULL, &error));
    assert_int_equal(releases, 0);
    store_object_close(&object);
    assert_int_equal(releases, 1);
    CHECK_FAILS(lks_memory_store_put(NULL, "x", bytes, 3, count_release, &releases, &error),
                LKS_ERROR_ARGUMENT, "not a store");
    assert_int_equal(releases, 2);
}

static void a_file_replaced_while_open_is_noticed(void **state)
{
    const fixture *the = *state;
    store_object object;
    char text[8];
    CHECK_OK(store_object_open(&object, the->store, put(the, "file", "old"), NULL, NULL, &error));
    put(the, "file", "new");
    CHECK_FAILS(read_start(&object, text, 3), LKS_ERROR_CHANGED, "replaced");
    store_object_close(&object);
}

#ifndef _WIN32
static void a_pipe_is_neither_waited_for_nor_replaced(void **state)
{
    const fixture *the = *state;
    const char *path = scratch_path(the->folder, "pipe");
    assert_int_equal(mkfifo(path, 0600), 0);
    store_object object;
    CHECK_FAILS(store_object_open(&object, the->store, path, NULL, NULL, &error),
                LKS_ERROR_UNSUPPORTED, "a pipe");
    void *upload = start_upload(the, "pipe", "x");
    CHECK_FAILS(the->store->operations.publish(the->store->self, upload, true, &error),
                LKS_ERROR_EXISTS, "a file will not replace");
    check_listing(the, "", "pipe");
}

static void links_are_followed_but_not_round_a_loop(void **state)
{
    const fixture *the = *state;
    put(the, "t/a/file", "x");
    put(the, "elsewhere/file", "x");
    static const char *const links[][2] = {{"..", "t/a/up"},
                                           {"../..", "t/a/above"},
                                           {"../../elsewhere", "t/a/out"},
                                           {"../t", "elsewhere/back"},
                                           {"nowhere", "t/a/broken"}};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(symlink(links[i][0], scratch_path(the->folder, links[i][1])), 0);
    check_listing(the, "t/a", "broken file out/");
    check_listing(the, "t/a/out", "file");
}

static void replacing_a_private_file_keeps_it_private(void **state)
{
    const char *path = put(*state, "file", "old");
    assert_int_equal(chmod(path, 0600), 0);
    put(*state, "file", "new");
    struct stat found;
    assert_int_equal(stat(path, &found), 0);
    assert_int_equal(found.st_mode & 0777, 0600);
}
#endif

#define LOCAL(test) cmocka_unit_test_setup_teardown(test, set_up_local, tear_down)
#define MEMORY(test) cmocka_unit_test_setup_teardown(test, set_up_memory, tear_down)
#define BOTH(test) LOCAL(test), MEMORY(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH(lists_files_and_folders_once_each),
        BOTH(an_upload_appears_only_when_published),
        BOTH(of_two_uploads_to_one_name_the_first_stands),
        BOTH(a_discarded_upload_leaves_nothing),
        BOTH(the_version_changes_with_the_content),
        BOTH(a_path_may_be_longer_than_260_characters),
        LOCAL(a_file_rewritten_in_place_is_noticed),
        MEMORY(borrowed_bytes_are_released_after_their_last_reader),
        MEMORY(a_file_replaced_while_open_is_noticed),
#ifndef _WIN32
        LOCAL(a_file_replaced_while_open_is_noticed),
        LOCAL(a_pipe_is_neither_waited_for_nor_replaced),
        LOCAL(links_are_followed_but_not_round_a_loop),
        LOCAL(replacing_a_private_file_keeps_it_private),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
