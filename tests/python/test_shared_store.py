"""Tables that a C program opens one after another on one store and one context."""

import subprocess

import pytest

from delta_tables import Log, metadata, protocol

REOPENER = r"""
#include <lakesift/lakesift.h>
#include <stdio.h>

/* For each line of input, opens the table afresh and prints how many rows have the id 1. */
int main(int count, char **arguments)
{
    lks_key_value pairs[16];
    lks_store_options remote = {pairs, 0};
    for (int i = 2; i + 1 < count; i += 2)
        pairs[remote.storage_option_count++] = (lks_key_value){arguments[i], arguments[i + 1]};
    lks_table_options options = {0};
    char *path;
    lks_error error;
    if (lks_context_open(&options.context, NULL, &error) ||
        lks_store_open_uri(&options.store, &path, arguments[1], &remote, &error))
        return puts(error.message);
    while (getchar() == '\n') {
        lks_table *table;
        uint64_t rows;
        if (lks_table_open(&table, path, &options, &error))
            return puts(error.message);
        lks_query *query = lks_query_new(table);
        lks_query_where_text(query, "id = 1");
        if (lks_query_count(query, &rows, &error))
            return puts(error.message);
        printf("%d\n", (int)rows);
        fflush(stdout);
        lks_query_free(query);
        lks_table_close(table);
    }
    lks_free(path);
    lks_store_close(options.store);
    lks_context_close(options.context);
    return 0;
}
"""


@pytest.fixture
def reopener(tmp_path, library_flags):
    (tmp_path / "main.c").write_text(REOPENER)
    subprocess.run(["cc", "main.c", *library_flags], cwd=tmp_path, check=True)
    return tmp_path / "a.out"


def test_a_delta_table_that_was_made_anew_is_not_read_from_the_cache(
    bucket, proxy, tmp_path, reopener
):
    def make(number):
        definition = metadata({"id": "long"})
        log = Log(tmp_path / str(number), protocol(), definition)
        log.commit(log.add({"id": [number]}), {"commitInfo": {"timestamp": number}})
        return bucket.upload(log.root, "t")

    options = [str(text) for pair in proxy.options.items() for text in pair]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([reopener, make(1), *options], **pipes) as program:

        def count():
            proxy.forget()
            print(file=program.stdin, flush=True)
            return program.stdout.readline().strip()

        assert count() == count() == "1"
        assert not any(request.path.endswith(".parquet") for request in proxy.requests)
        make(2)
        assert count() == "0"
    assert program.returncode == 0
