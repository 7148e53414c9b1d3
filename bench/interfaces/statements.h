/* What the C and C++ sides of bench/interfaces.py share. */
#ifndef BENCH_STATEMENTS_H
#define BENCH_STATEMENTS_H

#include <lakesift/lakesift.h>

#include <stdio.h>
#include <time.h>

/* Takes every batch. Returns the rows, or -1. */
static int64_t count_rows(struct ArrowArrayStream *stream)
{
    for (int64_t rows = 0;;) {
        struct ArrowArray batch;
        if (stream->get_next(stream, &batch) != 0)
            return -1;
        if (!batch.release)
            return rows;
        rows += batch.length;
        batch.release(&batch);
    }
}

/* Prints the milliseconds and the rows of each statement. */
static int time_statements(char **statements, int64_t (*ask)(const char *statement))
{
    for (; *statements; statements++) {
        struct timespec start, end;
        (void)timespec_get(&start, TIME_UTC);
        int64_t rows = ask(*statements);
        (void)timespec_get(&end, TIME_UTC);
        if (rows < 0)
            return 1;
        printf("%f %lld\n",
               (double)(end.tv_sec - start.tv_sec) * 1e3 +
                   (double)(end.tv_nsec - start.tv_nsec) / 1e6,
               (long long)rows);
    }
    return 0;
}

#endif
