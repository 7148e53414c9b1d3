#include "progress.h"

#include "output.h"
#include "terminal.h"

#include <pthread.h>

enum { DELAY_MS = 500, INTERVAL_MS = 100, BAR_CELLS = 24, LONGEST_LINE = 120 };

static struct {
    pthread_mutex_t lock;
    bool enabled;
    int64_t started, next_draw, deadline;
    int drawn; /* the length of what is on the screen */
} bar = {.lock = PTHREAD_MUTEX_INITIALIZER, .deadline = INT64_MAX};

void progress_start(void)
{
    bar.enabled = terminal_kind(STANDARD_ERROR) == CHANNEL_TERMINAL;
    bar.started = terminal_milliseconds();
    bar.next_draw = bar.started + DELAY_MS;
}

/* Uses nothing but carriage returns and spaces, which every terminal understands. */
static void replace_line(const char *text)
{
    int room = (int)terminal_size(STANDARD_ERROR).width - 1;
    int length = MIN((int)strlen(text), MAX(room, 0));
    char line[LONGEST_LINE + 3];
    int size = snprintf(line, sizeof line, "\r%-*.*s\r", bar.drawn, length, text);
    (void)terminal_write(STANDARD_ERROR, line, (size_t)size);
    bar.drawn = length;
}

static void draw(uint64_t done, uint64_t total, const char *detail, int64_t elapsed_ms)
{
    char gauge[BAR_CELLS + 16] = "", text[LONGEST_LINE];
    if (total > 0) {
        double share = (double)MIN(done, total) / (double)total;
        char cells[BAR_CELLS + 1] = "";
        memset(cells, '-', BAR_CELLS);
        memset(cells, '#', (size_t)(share * BAR_CELLS));
        (void)snprintf(gauge, sizeof gauge, "[%s] %3.0f%%  ", cells, share * 100);
    }
    (void)snprintf(text, sizeof text, "%s%.1f s  %s", gauge, (double)elapsed_ms / 1000, detail);
    replace_line(text);
}

bool progress_update(uint64_t done, uint64_t total, const char *detail)
{
    pthread_mutex_lock(&bar.lock);
    int64_t now = terminal_milliseconds();
    if (bar.enabled && now >= bar.next_draw) {
        bar.next_draw = now + INTERVAL_MS;
        draw(done, total, detail, now - bar.started);
    }
    bool is_in_time = now < bar.deadline;
    pthread_mutex_unlock(&bar.lock);
    return is_in_time && !terminal_was_interrupted();
}

void progress_give_up_after(int64_t milliseconds)
{
    pthread_mutex_lock(&bar.lock);
    bar.deadline = milliseconds ? terminal_milliseconds() + milliseconds : INT64_MAX;
    pthread_mutex_unlock(&bar.lock);
}

bool progress_of_query(void *argument, const lks_stats *stats)
{
    (void)argument;
    char detail[LONGEST_LINE];
    (void)snprintf(detail, sizeof detail, "%s rows, %s read",
                   count_figure(stats->rows_matched).text, size_figure(stats->bytes_read).text);
    return progress_update(stats->work_done, stats->work_total, detail);
}

static void erase(bool for_good)
{
    pthread_mutex_lock(&bar.lock);
    if (bar.drawn > 0)
        replace_line("");
    bar.enabled = bar.enabled && !for_good;
    pthread_mutex_unlock(&bar.lock);
}

void progress_erase(void)
{
    erase(false);
}

void progress_stop(void)
{
    erase(true);
}
