/* The structs of the benchmark, and what its programs have in common. Each is run as
 * `PROGRAM MODE TABLE PATH REPEAT [DESTINATION]`, and prints its median time in milliseconds, the
 * number of rows and their checksum. */
#ifndef LKS_BENCH_STRUCTS_ROWS_H
#define LKS_BENCH_STRUCTS_ROWS_H

#include <lakesift/lakesift.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    int64_t order_key, part_key;
    lks_decimal quantity, price, discount;
    lks_str flag;
    lks_date ship_date;
    lks_str ship_mode, comment;
} order;

LKS_MAPPING(order, LKS_COLUMN(order_key), LKS_COLUMN(part_key),
            LKS_COLUMN(quantity, LKS_DECIMAL(15, 2)), LKS_COLUMN(price, LKS_DECIMAL(15, 2)),
            LKS_COLUMN(discount, LKS_DECIMAL(15, 2)), LKS_COLUMN(flag), LKS_COLUMN(ship_date),
            LKS_COLUMN(ship_mode), LKS_COLUMN(comment));

/* The columns of the events table that decode fastest, where filling structs weighs the most. */
typedef struct {
    lks_timestamp ts;
    int64_t user_id;
    lks_str kind;
    int32_t status;
    lks_opt_double value;
} event;

LKS_MAPPING(event, LKS_COLUMN(ts, LKS_LOCAL_TIMESTAMP(LKS_MICROS)), LKS_COLUMN(user_id),
            LKS_COLUMN(kind), LKS_COLUMN(status), LKS_COLUMN(value));

typedef struct job {
    const char *mode, *path, *destination;
    bool is_orders, checks;
    const char *columns;
    size_t row_size;
    uint64_t row_count, checksum;
} job;

static inline uint64_t mix(uint64_t sum, uint64_t number)
{
    return sum * 1099511628211u + number;
}

static inline uint64_t mix_text(uint64_t sum, lks_str text)
{
    for (size_t i = 0; i < text.size; i++)
        sum = mix(sum, (unsigned char)text.data[i]);
    return mix(sum, text.size);
}

static inline uint64_t mix_order(uint64_t sum, const order *row)
{
    sum = mix(mix(mix(sum, row->order_key), row->part_key), row->ship_date.days);
    sum = mix(mix(mix(sum, row->quantity.low), row->price.low), row->discount.low);
    return mix_text(mix_text(mix_text(sum, row->flag), row->ship_mode), row->comment);
}

static inline uint64_t mix_event(uint64_t sum, const event *row)
{
    uint64_t bits;
    memcpy(&bits, &row->value.value, sizeof bits);
    sum = mix(mix(mix(mix(sum, row->ts.seconds), row->ts.nanos), row->user_id), row->status);
    return mix_text(mix(sum, row->value.has_value ? bits : 1), row->kind);
}

/* Counts rows, and in the run that is not timed sums them too. */
static inline void take_rows(job *work, const void *rows, size_t count)
{
    work->row_count += count;
    for (size_t i = 0; work->checks && i < count; i++)
        work->checksum = work->is_orders ? mix_order(work->checksum, (const order *)rows + i)
                                         : mix_event(work->checksum, (const event *)rows + i);
}

/* Keeps the compiler from leaving out the making of a row that nothing reads. */
static inline void look_at(const void *row)
{
    __asm__ volatile("" : : "r"(row) : "memory");
}

static inline void require(bool condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static inline job job_from(int count, char **arguments)
{
    require(count >= 5, "usage: PROGRAM MODE TABLE PATH REPEAT [DESTINATION]");
    bool is_orders = strcmp(arguments[2], "orders") == 0;
    const char *columns = is_orders ? "order_key, part_key, quantity, price, discount, flag, "
                                      "ship_date, ship_mode, comment"
                                    : "ts, user_id, kind, status, value";
    job work = {arguments[1],
                arguments[3],
                arguments[5],
                is_orders,
                false,
                columns,
                is_orders ? sizeof(order) : sizeof(event),
                0,
                0};
    return work;
}

static inline double now_ms(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Times `run`. If it reads, a first run that is not timed takes the checksum. */
static inline void measure(job *work, const char *repeat, void (*run)(job *))
{
    double times[100] = {0};
    size_t count = strtoul(repeat, NULL, 10);
    require(count <= 100, "at most 100 repetitions");
    work->checks = !work->destination;
    if (work->checks)
        run(work);
    work->checks = false;
    for (size_t i = 0; i < count; i++) {
        work->row_count = 0;
        double start = now_ms();
        run(work);
        times[i] = now_ms() - start;
    }
    qsort(times, count, sizeof *times, compare_times);
    printf("%f %llu %llu\n", times[count / 2], (unsigned long long)work->row_count,
           (unsigned long long)work->checksum);
}

#endif
