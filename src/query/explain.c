/* Draws the funnel of a run that has ended. */
#include "expr/predicate/column_test.h"
#include "expr/syntax/lexer.h"
#include "query/plan.h"
#include "text/utf8.h"

#include <inttypes.h>
#include <stdio.h>

enum { BAR_WIDTH = 16, MAX_LINE_TEXT = 600, MAX_COLUMNS_NAMED = 12, MANY_ROWS = 10000 };

static const char *const stage_names[LKS_STAGE_COUNT] = {
    "partitions",    "file statistics", "value index",  "row-group statistics",
    "bloom filters", "page index",      "dictionaries", "late decoding"};

/* Names and values come from files and users, so control characters are spelt out. */
static void add_line(text_builder *out, const char *prefix, const char *text)
{
    text_add_string(out, prefix);
    const unsigned char *start = (const unsigned char *)text;
    for (const unsigned char *at = start; *at; at++) {
        if (at - start >= MAX_LINE_TEXT && !utf8_continues(*at)) {
            text_add_string(out, "...");
            break;
        }
        if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            text_format(out, "\\u%04x", *++at);
        else if (*at < ' ' || *at == 0x7f)
            text_format(out, "\\x%02x", *at);
        else
            text_add(out, at, 1);
    }
    text_add_string(out, "\n");
}

/* Adds and frees `line`. */
static void add_built_line(text_builder *out, const char *prefix, text_builder *line)
{
    add_line(out, prefix, text_view(line));
    out->failed |= line->failed;
    text_free(line);
}

typedef struct explained_figure {
    char text[32];
} explained_figure;

static explained_figure count_figure(uint64_t count)
{
    char digits[24];
    explained_figure result = {0};
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0, at = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    return result;
}

static explained_figure size_figure(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    explained_figure result;
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && bytes >> 10 * (unit + 2))
        unit++;
    uint64_t tenths = (uint64_t)((uint128)bytes * 10 >> 10 * (unit + 1));
    if (bytes < KIB)
        (void)snprintf(result.text, sizeof result.text, "%" PRIu64 " B", bytes);
    else
        (void)snprintf(result.text, sizeof result.text, "%u.%u %s", (unsigned)(tenths / 10),
                       (unsigned)(tenths % 10), units[unit]);
    return result;
}

static void add_texts(text_builder *out, const char *prefix, const text_list *texts,
                      const char *between)
{
    text_builder line = {0};
    for (size_t i = 0; i < texts->count; i++)
        text_format(&line, "%s%s", i ? between : "", texts->items[i]);
    if (texts->count)
        add_built_line(out, prefix, &line);
}

static void add_columns(text_builder *out, const column_set *columns)
{
    text_builder line = {0};
    for (size_t i = 0; i < MIN(columns->count, MAX_COLUMNS_NAMED); i++) {
        for (size_t depth = 0; depth < columns->items[i].depth; depth++) {
            text_add_string(&line, depth ? "." : i ? ", " : "");
            text_add_name(&line, columns->items[i].path[depth]->name);
        }
    }
    if (columns->count > MAX_COLUMNS_NAMED)
        text_format(&line, " and %zu more", columns->count - MAX_COLUMNS_NAMED);
    if (columns->count == 0)
        text_add_string(&line, "none");
    add_built_line(out, "columns   ", &line);
}

static void add_query(text_builder *out, const query_run *run)
{
    const query_spec *spec = &run->spec;
    const lks_table *table = run->query->table;
    text_builder line = {0};
    text_add_string(&line, table->uri);
    if (run->chosen.state->has_version)
        text_format(&line, " (version %" PRId64 ")", run->chosen.state->version);
    add_built_line(out, "table     ", &line);
    if (spec->filter) {
        expression_render(&line, spec->filter);
        add_built_line(out, "filter    ", &line);
    }
    add_columns(out, &run->shape.columns);
    add_texts(out, "group by  ", &spec->group_by, ", ");
    add_texts(out, "having    ", &spec->having, " AND ");
    add_texts(out, "order by  ", &spec->order_by, ", ");
    if (spec->limit != NO_LIMIT)
        text_format(out, "limit     %s\n", count_figure(spec->limit).text);
    if (spec->offset)
        text_format(out, "offset    %s\n", count_figure(spec->offset).text);
}

typedef struct funnel_line {
    const char *name;
    explained_figure files, row_groups, pages, rows, bytes;
    double share;
} funnel_line;

static void add_funnel_line(text_builder *out, const funnel_line *line)
{
    text_format(out, "%-20s %7s %10s %8s %13s %10s", line->name, line->files.text,
                line->row_groups.text, line->pages.text, line->rows.text, line->bytes.text);
    int filled = line->share > 0 ? MAX(1, (int)(MIN(line->share, 1) * BAR_WIDTH + 0.5)) : 0;
    text_format(out, "  %.*s", filled, "################");
    while (!out->failed && out->data[out->size - 1] == ' ')
        out->size--;
    text_add_string(out, "\n");
}

static uint64_t less(uint64_t amount, uint64_t taken)
{
    return amount - MIN(amount, taken);
}

static double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 1;
}

static void subtract(lks_amount *kept, const lks_amount *skipped)
{
    *kept =
        (lks_amount){less(kept->files, skipped->files), less(kept->row_groups, skipped->row_groups),
                     less(kept->pages, skipped->pages), less(kept->rows, skipped->rows),
                     less(kept->bytes, skipped->bytes)};
}

static funnel_line line_of(const char *name, const lks_amount *kept, bool shows_pages, double share)
{
    return (funnel_line){name,
                         count_figure(kept->files),
                         count_figure(kept->row_groups),
                         shows_pages ? count_figure(kept->pages) : (explained_figure){""},
                         count_figure(kept->rows),
                         size_figure(kept->bytes),
                         share};
}

static void add_remarks(text_builder *out, const query_run *run, lks_stage stage)
{
    if (run->spec.disabled_stages & STAGE_BIT(stage))
        add_line(out, "  - ", "switched off");
    const char *text;
    for (size_t i = 0; (text = monitor_remark_at(run->setting.watch, stage, i)); i++)
        add_line(out, "  - ", text);
}

/* A stage that had no work and has nothing to say gets no line. */
static bool is_worth_a_line(const query_run *run, const lks_stats *stats, lks_stage stage)
{
    const lks_amount *skipped = &stats->skipped[stage];
    if (skipped->files || skipped->rows || run->spec.disabled_stages & STAGE_BIT(stage))
        return true;
    if (stage == LKS_STAGE_VALUE_INDEX || stage == LKS_STAGE_FILE_STATISTICS)
        return monitor_remark_at(run->setting.watch, stage, 0) != NULL;
    return run->spec.filter != NULL;
}

static lks_amount add_file_stages(text_builder *out, const query_run *run, const lks_stats *stats)
{
    lks_amount kept = stats->total;
    add_funnel_line(out, &(funnel_line){"listing", count_figure(kept.files), .share = 1});
    for (lks_stage stage = 0; stage < LKS_STAGE_VALUE_INDEX; stage++) {
        subtract(&kept, &stats->skipped[stage]);
        if (!is_worth_a_line(run, stats, stage))
            continue;
        add_funnel_line(out, &(funnel_line){stage_names[stage], count_figure(kept.files),
                                            .share = share_of(kept.files, stats->total.files)});
        add_remarks(out, run, stage);
    }
    return kept;
}

/* Returns the rows that metadata left. Row groups, rows and bytes are known once footers are read,
 * and pages once page indexes are. */
static uint64_t add_funnel(text_builder *out, const query_run *run, const lks_stats *stats)
{
    const funnel_line titles = {"kept after", {"files"}, {"row groups"}, {"pages"}, {"rows"},
                                {"bytes"},    0};
    text_add_string(out, "\n");
    add_funnel_line(out, &titles);
    const lks_amount opened = add_file_stages(out, run, stats);
    lks_amount kept = opened;
    double share = share_of(kept.files, stats->total.files);
    funnel_line line = line_of(kept.row_groups ? "footers" : "metadata", &kept, false, share);
    add_funnel_line(out, &line);
    uint64_t left = 0;
    lks_stage stage = LKS_STAGE_VALUE_INDEX;
    for (; stage < LKS_STAGE_LATE_MATERIALIZE; stage++) {
        subtract(&kept, &stats->skipped[stage]);
        /* A top-k may come back to a row group, and skip its pages again. */
        kept.rows = MAX(kept.rows, MIN(stats->rows_matched, opened.rows));
        left = stage == LKS_STAGE_PAGE_INDEX ? kept.rows : left;
        if (!is_worth_a_line(run, stats, stage))
            continue;
        line = line_of(stage_names[stage], &kept,
                       stats->total.pages > 0 && stage >= LKS_STAGE_BLOOM_FILTERS,
                       share * share_of(kept.rows, opened.rows));
        add_funnel_line(out, &line);
        add_remarks(out, run, stage);
    }
    if (!run->spec.filter)
        return left;
    line = (funnel_line){"filter", .rows = count_figure(stats->rows_matched),
                         .share = share * share_of(stats->rows_matched, opened.rows)};
    add_funnel_line(out, &line);
    if (stats->skipped[stage].rows)
        text_format(out, "  - the other columns of %s row%s were not decoded\n",
                    count_figure(stats->skipped[stage].rows).text,
                    stats->skipped[stage].rows == 1 ? "" : "s");
    add_remarks(out, run, stage);
    return left;
}

static void add_result(text_builder *out, const query_run *run, uint64_t rows)
{
    add_funnel_line(out, &(funnel_line){"result", .rows = count_figure(rows)});
    if (run->shape.is_grouped || rows < run->spec.limit)
        return;
    if (run->shape.order_count == 0)
        add_line(out, "  - ", "it stopped at the limit, so the figures leave out the files after");
    else if (run->request.totals_are_counted)
        add_line(out, "  - ", "the best rows so far were a further filter on the rest");
}

/* A column of the files that the filter holds to a value, a range or a prefix. */
static const field *find_prunable(query_run *run, const expression *filter)
{
    for (size_t i = 0; filter->kind == EXPRESSION_AND && i < filter->argument_count; i++) {
        const field *found = find_prunable(run, filter->arguments[i]);
        if (found)
            return found;
    }
    if (filter->kind < EXPRESSION_COMPARE || filter->kind == EXPRESSION_IS_NULL ||
        filter->kind == EXPRESSION_CALLBACK || filter->ignore_case || filter->collation)
        return NULL;
    const expression *subject = filter->arguments[0];
    const expression *last = filter->arguments[filter->argument_count - 1];
    bool is_range = filter->kind == EXPRESSION_IN || last->kind == EXPRESSION_LITERAL;
    if (filter->kind == EXPRESSION_COMPARE)
        is_range &= filter->orders != (ORDER_LESS | ORDER_GREATER);
    if (filter->kind == EXPRESSION_LIKE && is_range) {
        const lks_value *like = &last->literal;
        is_range = filter->argument_count == 2 && like->kind == LKS_VALUE_STRING &&
                   like->as.string.size && !strchr("%_", like->as.string.data[0]);
    }
    column_ref column;
    if (!is_range || subject->kind != EXPRESSION_COLUMN ||
        operand_resolve(&subject->column, run->table_schema, true, &run->memory, &column, NULL) ||
        column.depth != 1)
        return NULL;
    return column.path[0]->origin == ORIGIN_DATA ? column.path[0] : NULL;
}

static void add_shell_word(text_builder *line, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *quote = *name && name[strspn(name, plain)] == '\0' ? "" : "'";
    text_add_string(line, quote);
    for (; *name; name++)
        text_add(line, *name == '\'' ? "'\\''" : name, *name == '\'' ? 4 : 1);
    text_add_string(line, quote);
}

static void add_advice(text_builder *out, query_run *run, const lks_stats *stats, uint64_t left)
{
    if (!run->spec.filter || run->spec.limit != NO_LIMIT || run->spec.disabled_stages ||
        left < MANY_ROWS || left < stats->total.rows / 2 || stats->rows_matched > left / 10)
        return;
    const field *column = find_prunable(run, run->spec.filter);
    if (!column)
        return;
    text_builder line = {0};
    text_add_name(&line, column->name);
    text_format(&line,
                " prunes badly: %s rows were searched for %s. A sorted copy would skip most:",
                count_figure(left).text, count_figure(stats->rows_matched).text);
    add_built_line(out, "\nhint: ", &line);
    add_shell_word(&line, column->name);
    add_built_line(out, "  lakesift copy TABLE DEST --order-by ", &line);
}

static void remark_on_expressions(query_run *run, const predicate *filter)
{
    for (size_t i = 0; i < filter->child_count; i++)
        remark_on_expressions(run, filter->children[i]);
    if (filter->kind != PREDICATE_TEST || !filter->is_computed)
        return;
    bool reads_stored = false;
    for (size_t i = 0; i < filter->slot_count; i++)
        reads_stored |= run->shape.columns.items[filter->slots[i]].path[0]->origin == ORIGIN_DATA;
    const bound_expression *opaque =
        reads_stored ? bound_find_opaque(filter->test->computed) : NULL;
    const char *name = opaque && opaque->written
                           ? expression_name(opaque->written, run->table_schema, &run->memory)
                           : NULL;
    if (name)
        monitor_remark(run->setting.watch, LKS_STAGE_STATISTICS, "bounds do not pass through %s",
                       name);
}

static void draw(text_builder *out, query_run *run, uint64_t result_rows)
{
    lks_stats stats;
    remark_on_expressions(run, run->shape.filter);
    monitor_read(run->setting.watch, &stats);
    add_query(out, run);
    uint64_t left = add_funnel(out, run, &stats);
    add_result(out, run, result_rows);
    text_format(out, "\nread: %s; requests: %s; files opened: %s; pages decoded: %s\n",
                size_figure(stats.bytes_read).text, count_figure(stats.requests).text,
                count_figure(stats.files_opened).text, count_figure(stats.pages_read).text);
    if (run->spec.filter)
        text_format(out, "rows filtered: %s; rows that metadata proved to match: %s\n",
                    count_figure(stats.rows_filtered).text, count_figure(stats.rows_proved).text);
    const char *warning;
    for (size_t i = 0; (warning = monitor_remark_at(run->setting.watch, TOPIC_WARNING, i)); i++)
        add_line(out, "warning: ", warning);
    add_advice(out, run, &stats, left);
}

lks_status lks_query_explain(lks_query *query, char **text, lks_error *error)
{
    TRY_GIVEN(text, error);
    query_run *run;
    *text = NULL;
    TRY(query_run_new(&run, query, error));
    run->setting.watch->explaining = true;
    uint64_t rows;
    lks_status status = query_run_drain(run, &rows, error);
    if (status == LKS_OK) {
        text_builder out = {0};
        draw(&out, run, rows);
        status = text_finish(&out, text, error);
    }
    query_run_close(run);
    return status;
}
