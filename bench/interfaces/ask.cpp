#include "statements.h"

#include <lakesift/lakesift.hpp>

static int64_t ask(const char *statement)
try {
    return count_rows(lakesift::sql(statement).arrow().get());
} catch (const std::exception &) {
    return -1;
}

int main(int count, char **arguments)
{
    return count > 1 ? time_statements(arguments + 1, ask) : 2;
}
