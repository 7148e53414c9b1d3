/* The client's threads, credentials and pinning, against a small web server on loopback. */
#include "lakesift/remote.h"
#include "support/check.h"

#if defined(LKS_CLOUD) && !defined(_WIN32)

#include "store/store.h"
#include "support/orders.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define OBJECT_SIZE (9 * MIB)
enum { CONNECTIONS = 4 };

typedef struct fixture {
    int listener;
    thread servers[CONNECTIONS];
    uint8_t *content;
    atomic_size_t size;
    atomic_int requests, connections, version, failures_left, least_token;
    atomic_bool stalls, holds_replies;

    lks_store *store;
    int tokens_given, releases;
    double token_lifetime;
} fixture;

static bool receive_head(int peer, char *head, size_t capacity)
{
    size_t size = 0;
    head[0] = '\0';
    while (!strstr(head, "\r\n\r\n")) {
        ssize_t got = recv(peer, head + size, capacity - size - 1, 0);
        if (got <= 0)
            return false;
        size += (size_t)got;
        head[size] = '\0';
    }
    return true;
}

/* It heeds no If-Match, so the client has to notice a new version by itself. */
static void answer(fixture *self, int peer, const char *head)
{
    const char *token = strstr(head, "Bearer ");
    char *range = strstr(head, "bytes=") + strlen("bytes="), reply[256];
    long first = strtol(range, &range, 10), last = (long)self->size - 1;
    if (first < 0)
        first = MAX(first + (long)self->size, 0);
    else
        last = strtol(range + 1, NULL, 10);

    int code = self->failures_left-- > 0 ? 503 : 206;
    if (!token || strtol(token + strlen("Bearer "), NULL, 10) < self->least_token)
        code = 401;
    size_t size = code == 206 ? (size_t)(last - first + 1) : 0;
    int length = snprintf(reply, sizeof reply,
                          "HTTP/1.1 %d -\r\nETag: \"v%d\"\r\nContent-Range: bytes %ld-%ld/%zu\r\n"
                          "Content-Length: %zu\r\n\r\n",
                          code, self->version, first, last, (size_t)self->size, size);
    send(peer, reply, (size_t)length, 0);
    send(peer, self->content + first, size, 0);
}

static void *serve(void *argument)
{
    fixture *self = argument;
    for (int peer; (peer = accept(self->listener, NULL, NULL)) >= 0; close(peer)) {
        self->connections++;
        setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        for (char head[2048]; receive_head(peer, head, sizeof head);) {
            self->requests++;
            while (self->holds_replies)
                usleep(1000);
            if (!self->stalls)
                answer(self, peer, head);
        }
    }
    return NULL;
}

static lks_status give_token(void *argument, lks_credentials *credentials, lks_error *error)
{
    fixture *self = argument;
    if (self->token_lifetime < 0)
        return lks_error_set(error, LKS_ERROR_DENIED, "not logged in");
    char token[16];
    (void)snprintf(token, sizeof token, "%d", ++self->tokens_given);
    lks_credentials_expire_in(credentials, self->token_lifetime);
    return lks_credentials_set(credentials, "http_bearer_token", token, error);
}

static void count_release(void *argument)
{
    ((fixture *)argument)->releases++;
}

static int start_server(fixture *self)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    self->listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(self->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(self->listener, CONNECTIONS), 0);
    assert_int_equal(getsockname(self->listener, (struct sockaddr *)&address, &size), 0);
    for (size_t i = 0; i < CONNECTIONS; i++)
        assert_true(thread_start(&self->servers[i], serve, self));
    return ntohs(address.sin_port);
}

static int set_up(void **state)
{
    static uint8_t content[OBJECT_SIZE];
    static fixture self;
    self = (fixture){.content = content, .size = OBJECT_SIZE, .token_lifetime = 3600};
    *state = &self;
    for (size_t i = 0; i < OBJECT_SIZE; i += 100)
        store_u32(content + i, (uint32_t)i);

    char url[64];
    (void)snprintf(url, sizeof url, "http://127.0.0.1:%d/object", start_server(&self));
    lks_key_value pairs[] = {{"connections", "4"}, {"cache_folder_size", "0"}};
    lks_store_options options = {pairs, COUNT_OF(pairs), give_token, &self, count_release, NULL,
                                 {0}};
    return (int)lks_store_open_uri(&self.store, NULL, url, &options, NULL);
}

static int tear_down(void **state)
{
    fixture *self = *state;
    lks_store_close(self->store);
    shutdown(self->listener, SHUT_RDWR);
    for (size_t i = 0; i < CONNECTIONS; i++)
        thread_join(self->servers[i]);
    close(self->listener);
    return self->releases != 1;
}

/* Opens the object by its size alone, as a Delta table does, and checks a range of it. */
static lks_status read_range(fixture *self, size_t offset, size_t size, monitor *watch,
                             lks_error *error)
{
    store_object object;
    lks_object_info known = {.size = OBJECT_SIZE};
    TRY(store_object_open(&object, self->store, "object", &known, watch, error));
    lks_range range = {offset, size, malloc(size)};
    lks_status status =
        range.into ? store_object_read(&object, &range, 1, watch, error) : FAIL_MEMORY(error);
    if (status == LKS_OK && memcmp(range.into, self->content + offset, size) != 0)
        status = FAIL(error, LKS_ERROR_CORRUPT, "other bytes came back");
    free(range.into);
    store_object_close(&object);
    return status;
}

static lks_status read_some(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    return read_range(argument, index * 7919 % MIB, index % 50 == 0 ? 8 * MIB : 5000, NULL, error);
}

static void many_threads_share_a_few_connections(void **state)
{
    fixture *self = *state;
    lks_error error;
    lks_context *context;
    self->failures_left = 3;
    CHECK_OK(lks_context_open(&context, NULL, &error));
    CHECK_OK(parallel_for(context->threads, 120, 16, read_some, self, NULL, &error));
    lks_context_close(context);
    assert_in_range(self->connections, 1, CONNECTIONS);
    assert_int_equal(self->tokens_given, 1);
}

static void the_end_of_an_object_comes_with_its_size(void **state)
{
    fixture *self = *state;
    lks_error error;
    monitor watch;
    store_object object;
    uint8_t tail[1000];
    monitor_init(&watch);
    CHECK_OK(store_object_open(&object, self->store, "object", NULL, &watch, &error));
    lks_range range = {OBJECT_SIZE - sizeof tail, sizeof tail, tail};
    CHECK_OK(store_object_read(&object, &range, 1, &watch, &error));
    assert_memory_equal(tail, self->content + range.offset, sizeof tail);
    assert_int_equal(object.info.size, OBJECT_SIZE);
    assert_int_equal(self->requests, 1);
    assert_int_equal(watch.stats.requests, 1);
    store_object_close(&object);
    monitor_destroy(&watch);
}

static void credentials_are_renewed_when_refused_or_old(void **state)
{
    fixture *self = *state;
    lks_error error;
    self->least_token = 2;
    CHECK_OK(read_range(self, 0, 10, NULL, &error));
    assert_int_equal(self->tokens_given, 2);

    self->least_token = 100;
    self->token_lifetime = 0;
    CHECK_FAILS(read_range(self, 10, 10, NULL, &error), LKS_ERROR_DENIED, "HTTP 401");
    self->least_token = 0;
    int given = self->tokens_given;
    CHECK_OK(read_range(self, 20, 10, NULL, &error));
    CHECK_OK(read_range(self, 30, 10, NULL, &error));
    assert_int_equal(self->tokens_given, given + 2);

    self->token_lifetime = -1;
    CHECK_FAILS(read_range(self, 40, 10, NULL, &error), LKS_ERROR_DENIED, "not logged in");
}

static void an_object_known_by_size_is_pinned_by_its_first_read(void **state)
{
    fixture *self = *state;
    lks_error error;
    store_object before, after;
    lks_object_info known = {.size = OBJECT_SIZE};
    CHECK_OK(store_object_open(&before, self->store, "object", &known, NULL, &error));
    CHECK_OK(read_range(self, 0, 10, NULL, &error));
    self->version++;
    CHECK_FAILS(read_range(self, 10, 10, NULL, &error), LKS_ERROR_CHANGED, "replaced");

    CHECK_OK(read_range(self, 10, 10, NULL, &error));
    CHECK_OK(store_object_open(&after, self->store, "object", &known, NULL, &error));
    assert_string_not_equal(before.info.version, after.info.version);
    store_object_close(&before);
    store_object_close(&after);
}

static void a_deadline_ends_the_wait_for_a_silent_server(void **state)
{
    fixture *self = *state;
    lks_error error;
    lks_object_info info;
    monitor watch;
    monitor_init(&watch);
    self->stalls = true;
    watch.deadline_nanos = os_monotonic_nanos() + 30000000;
    CHECK_FAILS(read_range(self, 0, OBJECT_SIZE, &watch, &error), LKS_ERROR_DEADLINE, "deadline");
    watch.deadline_nanos = os_monotonic_nanos() + 30000000;
    CHECK_FAILS(store_stat(self->store, "object", &info, &watch, &error), LKS_ERROR_DEADLINE,
                "deadline");
    self->stalls = false;
    CHECK_OK(read_range(self, 0, OBJECT_SIZE, NULL, &error));
    monitor_destroy(&watch);
}

static lks_status take_first_file(void *argument, const char *name, const lks_object_info *info,
                                  lks_error *error)
{
    (void)info, (void)error;
    (void)snprintf(argument, 256, "orders/part=0/%s", name);
    return LKS_OK;
}

static void wake(void *argument)
{
    sem_post(argument);
}

static void batches_are_taken_without_waiting_for_the_server(void **state)
{
    fixture *self = *state;
    lks_error error;
    void *orders;
    char path[256];
    const void *file;
    size_t size, count = 0;
    orders_set_up(&orders);
    lks_list_request request = {
        .folder = "orders/part=0", .on_entry = take_first_file, .argument = path};
    CHECK_OK(store_list(orders, &request, NULL, &error));
    CHECK_OK(lks_memory_store_get(orders, path, &file, &size, &error));
    assert_in_range(size, 0, OBJECT_SIZE);
    memcpy(self->content, file, size);
    self->size = size;
    orders_tear_down(&orders);

    lks_table *table;
    struct ArrowArrayStream stream;
    CHECK_OK(
        lks_table_open(&table, "f.parquet", &(lks_table_options){.store = self->store}, &error));
    lks_query *query = lks_query_new(table);
    self->holds_replies = true;
    CHECK_OK(lks_query_start(query, &stream, &error));

    static int64_t ids[ORDERS_PER_PART];
    sem_t woken;
    sem_init(&woken, 0, 0);
    for (bool ready, has_ended = false; !has_ended;) {
        struct ArrowArray rows;
        CHECK_OK(lks_stream_try_next(&stream, &rows, &ready, wake, &woken, &error));
        assert_false(ready && self->holds_replies);
        self->holds_replies = false;
        has_ended = ready && !rows.release;
        if (!ready)
            sem_wait(&woken);
        else if (!has_ended)
            take_numbers(&rows, ids, &count);
    }
    assert_int_equal(count, ORDERS_PER_PART);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(ids[i], i);
    stream.release(&stream);
    sem_destroy(&woken);
    lks_query_free(query);
    lks_table_close(table);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(many_threads_share_a_few_connections),
        TEST(the_end_of_an_object_comes_with_its_size),
        TEST(credentials_are_renewed_when_refused_or_old),
        TEST(an_object_known_by_size_is_pinned_by_its_first_read),
        TEST(a_deadline_ends_the_wait_for_a_silent_server),
        TEST(batches_are_taken_without_waiting_for_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
    print_message("skipped: this needs object stores and POSIX sockets\n");
    return 0;
}

#endif
