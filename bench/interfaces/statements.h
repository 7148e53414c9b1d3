/* What the C and C++ sides of bench/interfaces.py share. Each is run as
 * `PROGRAM shared|own TABLE STATEMENT...`, where the first word is about the tables' context. */
#ifndef BENCH_STATEMENTS_H
#define BENCH_STATEMENTS_H

#include <lakesift/lakesift.h>

#include <stdio.h>
#include <string.h>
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

typedef int64_t (*asker)(const char *uri, const lks_table_options *options, const char *statement);

/* Prints the milliseconds and the rows of each statement. */
static int time_statements(int count, char **arguments, asker ask)
{
    static lks_table_options options;
    if (count < 4 ||
        (strcmp(arguments[1], "shared") == 0 && lks_context_open(&options.context, NULL, NULL)))
        return 1;
    int64_t rows = 0;
    for (int i = 3; i < count && rows >= 0; i++) {
        struct timespec start, end;
        (void)timespec_get(&start, TIME_UTC);
        rows = ask(arguments[2], &options, arguments[i]);
        (void)timespec_get(&end, TIME_UTC);
        printf("%f %lld\n",
               (double)(end.tv_sec - start.tv_sec) * 1e3 +
                   (double)(end.tv_nsec - start.tv_nsec) / 1e6,
               (long long)rows);
    }
    lks_context_close(options.context);
    return rows < 0;
}

#endif
