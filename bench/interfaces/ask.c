#include "statements.h"

static int64_t ask(const char *statement)
{
    lks_error error;
    lks_table *table = NULL;
    struct ArrowArrayStream stream;
    char *uri = NULL;
    int64_t rows = -1;
    if (!lks_sql_table(statement, &uri, &error) && !lks_table_open(&table, uri, NULL, &error)) {
        lks_query *query = lks_query_new(table);
        lks_query_sql(query, statement, NULL, 0);
        if (!lks_query_arrow(query, &stream, &error)) {
            rows = count_rows(&stream);
            stream.release(&stream);
        }
        lks_query_free(query);
    }
    lks_table_close(table);
    lks_free(uri);
    return rows;
}

int main(int count, char **arguments)
{
    return count > 1 ? time_statements(arguments + 1, ask) : 2;
}
