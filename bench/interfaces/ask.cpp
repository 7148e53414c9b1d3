#include "statements.h"

#include <lakesift/lakesift.hpp>

static int64_t ask(const char *uri, const lks_table_options *options, const char *statement)
try {
    return count_rows(lakesift::table(uri, *options).query().sql(statement).arrow().get());
} catch (const std::exception &) {
    return -1;
}

int main(int count, char **arguments)
{
    return time_statements(count, arguments, ask);
}
