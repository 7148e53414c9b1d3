#include "statements.h"

static int64_t ask(const char *uri, const lks_table_options *options, const char *statement)
{
    lks_table *table;
    struct ArrowArrayStream stream;
    int64_t rows = -1;
    if (lks_table_open(&table, uri, options, NULL))
        return rows;
    lks_query *query = lks_query_new(table);
    lks_query_sql(query, statement, NULL, 0);
    if (lks_query_arrow(query, &stream, NULL) == LKS_OK) {
        rows = count_rows(&stream);
        stream.release(&stream);
    }
    lks_query_free(query);
    lks_table_close(table);
    return rows;
}

int main(int count, char **arguments)
{
    return time_statements(count, arguments, ask);
}
