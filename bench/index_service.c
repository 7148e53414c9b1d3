/* A service in a context of 200 MB: 16 threads look customers up, while one more appends to the
 * table and refreshes it. bench/indexes.py runs it, on Linux.
 *
 *     bench_index_service TABLE FEED COUNTS SECONDS
 *
 * FEED has the rows to append, of customers that are never looked up. COUNTS has one byte for each
 * customer: the number of rows that a look-up must find. It prints the number of look-ups and of
 * refreshes, the median and the 99th percentile in ms, and the peak resident memory in kB. */
#include "lakesift/index.h"
#include "lakesift/query.h"
#include "lakesift/write.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { THREADS = 16, CUSTOMERS = 1000000, MAX_LOOKUPS = 1 << 16, MEMORY_LIMIT = 200000000 };

#define CHECK(call)              \
    do {                         \
        lks_error error;         \
        if ((call) != LKS_OK)    \
            fail(error.message); \
    } while (0)

typedef struct client {
    pthread_t thread;
    lks_table *table;
    const uint8_t *counts;
    double end;
    uint64_t random;
    float times[MAX_LOOKUPS];
    size_t count;
} client;

static _Noreturn void fail(const char *message)
{
    (void)fprintf(stderr, "%s\n", message);
    _Exit(1);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Fetches a customer's rows, and returns how many there are. */
static int64_t look_up(lks_table *table, int64_t customer)
{
    lks_query *query = lks_query_new(table);
    lks_query_where_params(query, "customer_id = ?",
                           &(lks_value){LKS_VALUE_INT, .as.integer = customer}, 1);
    lks_query_select(query, "customer_id, id, product_name, total_amount, sale_date");
    struct ArrowArrayStream stream;
    CHECK(lks_query_arrow(query, &stream, &error));
    int64_t count = 0;
    for (struct ArrowArray rows;; rows.release(&rows)) {
        if (stream.get_next(&stream, &rows) != 0)
            fail(stream.get_last_error(&stream));
        if (!rows.release)
            break;
        const int64_t *found = rows.children[0]->buffers[1];
        for (int64_t row = 0; row < rows.length; row++) {
            if (found[rows.children[0]->offset + row] != customer)
                fail("a look-up gave another customer's row");
        }
        count += rows.length;
    }
    stream.release(&stream);
    lks_query_free(query);
    return count;
}

static void *run_client(void *argument)
{
    client *self = argument;
    while (self->count < MAX_LOOKUPS && now_ms() < self->end) {
        self->random = self->random * UINT64_C(6364136223846793005) + 1;
        int64_t customer = (int64_t)((self->random >> 33) % CUSTOMERS);
        double start = now_ms();
        if (look_up(self->table, customer) != self->counts[customer])
            fail("a look-up gave the wrong number of rows");
        self->times[self->count++] = (float)(now_ms() - start);
    }
    return NULL;
}

static void append(lks_table *feed, const char *uri, lks_context *context)
{
    static const char *const keys[] = {"year", "month", "region"};
    lks_write_options options = {context, .mode = LKS_WRITE_APPEND, .partition_by = keys,
                                 .partition_by_count = 3};
    lks_query *query = lks_query_new(feed);
    struct ArrowArrayStream stream;
    CHECK(lks_query_arrow(query, &stream, &error));
    CHECK(lks_write(uri, &stream, &options, NULL, &error));
    stream.release(&stream);
    lks_query_free(query);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static long peak_resident_kb(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        fail("/proc/self/status cannot be read");
    long peak = 0;
    for (char line[256]; !peak && fgets(line, sizeof line, status);)
        peak = strncmp(line, "VmHWM:", 6) == 0 ? strtol(line + 6, NULL, 10) : 0;
    (void)fclose(status);
    return peak;
}

static void report(const client *clients, int64_t refreshes)
{
    static float times[THREADS * MAX_LOOKUPS];
    size_t count = 0;
    for (size_t i = 0; i < THREADS; i++) {
        memcpy(times + count, clients[i].times, clients[i].count * sizeof *times);
        count += clients[i].count;
    }
    qsort(times, count, sizeof *times, compare_times);
    printf("%zu %lld %f %f %ld\n", count, (long long)refreshes, times[count / 2],
           times[count * 99 / 100], peak_resident_kb());
}

int main(int count, char **arguments)
{
    static uint8_t counts[CUSTOMERS];
    static client clients[THREADS];
    FILE *file = count == 5 ? fopen(arguments[3], "rb") : NULL;
    if (!file || fread(counts, 1, CUSTOMERS, file) != CUSTOMERS || fclose(file) != 0)
        fail("usage: bench_index_service TABLE FEED COUNTS SECONDS");
    lks_table_options options = {0};
    lks_table *table, *feed;
    CHECK(lks_context_open(&options.context, &(lks_context_options){.memory_limit = MEMORY_LIMIT},
                           &error));
    CHECK(lks_table_open(&table, arguments[1], &options, &error));
    CHECK(lks_table_open(&feed, arguments[2], &options, &error));
    CHECK(lks_table_build_index(table, "customer_id", NULL, NULL, &error));

    double end = now_ms() + 1e3 * strtod(arguments[4], NULL);
    for (size_t i = 0; i < THREADS; i++) {
        clients[i].table = table;
        clients[i].counts = counts;
        clients[i].end = end;
        clients[i].random = i;
        if (pthread_create(&clients[i].thread, NULL, run_client, &clients[i]) != 0)
            fail("a thread could not be started");
    }
    int64_t refreshes = 0;
    while (now_ms() < end) {
        nanosleep(&(struct timespec){.tv_nsec = 250000000}, NULL);
        append(feed, arguments[1], options.context);
        CHECK(lks_table_refresh(table, &error));
        if (look_up(table, -1) != ++refreshes)
            fail("a refresh missed an appended row");
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(clients[i].thread, NULL);
    report(clients, refreshes);
    lks_table_close(feed);
    lks_table_close(table);
    lks_context_close(options.context);
    return 0;
}
