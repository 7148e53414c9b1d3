"""The rule for NULL in status.h, tried on each pointer of each call that the library exports.

The cases are written from the headers' declarations, so a new call is tried without being listed.
If it takes an argument of a new kind, or one that may be NULL, add that to the tables here.
"""

import re
import socket
import subprocess
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

from conftest import BUILD, ROOT

# A valid argument, by "call.name", by "type name" or by type. Makers are in null_arguments.h.
VALID = {
    "lks_error *": "&error",
    "lks_context *": "a_context()",
    "lks_table *": "a_table()",
    "lks_query *": "a_query()",
    "lks_store *": "a_store()",
    "lks_registry *": "a_registry()",
    "lks_dataset *": "a_dataset()",
    "lks_rows *": "a_cursor()",
    "lks_writer *": "a_writer()",
    "lks_row_writer *": "a_row_writer()",
    "lks_credentials *": "some_credentials()",
    "lks_conversion *": "a_conversion()",
    "lks_filter *": 'lks_filter_compare_columns("id", LKS_FILTER_EQ, "id")',
    "lks_filter_callback *": "&(lks_filter_callback){id_names, 1, pass_row}",
    "lks_store_operations *": "lks_store_implementation(a_local_store(), &(void *){0})",
    "lks_value *": "&one",
    "lks_field *": "&id_field",
    "lks_mapping *": "LKS_MAPPING_OF(row)",
    "lks_c_type *": "LKS_MAPPING_OF(row)",
    "lks_key_value *": '&(lks_key_value){"id", "id"}',
    "ArrowSchema *": "a_schema()",
    "ArrowArray *": "a_batch()",
    "ArrowArrayStream *": "a_stream()",
    "lks_progress_callback": "carry_on",
    "lks_type_chooser": "choose_nothing",
    "lks_credentials_finder": "find_nothing",
    "(*)(void *)": "ignore",
    "(*)(void *, const char *)": "ignore_text",
    "char *": '"id"',
    "char *uri": "a_destination()",
    "char *where": '"id = 1"',
    "char *const *": "id_names",
    "char *const *uris": "a_path_list()",
    "void *": "&one_row",
    "lks_bytes": "a_split()->blob",
    "lks_column_type": "id_field.type",
    "lks_filter_kind": "LKS_FILTER_EQ",
    "lks_column_type *": "&id_field.type",
    "lks_decimal": "(lks_decimal){0}",
    "lks_date": "(lks_date){0}",
    "lks_ymd": "(lks_ymd){1, 1, 1}",
    "lks_time": "(lks_time){0}",
    "lks_hms": "(lks_hms){0}",
    "lks_timestamp": "(lks_timestamp){0}",
    "lks_duration": "(lks_duration){0}",
    "lks_uuid": "(lks_uuid){0}",
    "char *zone": '"UTC"',
    "size_t position": "0",
    "size_t row": "0",
    "size_t offset": "0",
    "size_t size": "sizeof(row)",
    "lks_arrow_cell_text.array": "a_batch()",
    "lks_array_free.array": "a_struct_array()",
    "lks_array_type.array": "a_struct_array()",
    "lks_builtin_type.name": '"bool"',
    "lks_credentials_set.key": '"http_bearer_token"',
    "lks_dataset_array.type": "LKS_C_TYPE(int64_t)",
    "lks_filter_ignore_case.filter": 'lks_filter_like("_file", "%")',
    "lks_filter_like.column": '"_file"',
    "lks_filter_starts_with.column": '"_file"',
    "lks_free.memory": "malloc(1)",
    "lks_format_values.text": "(char[64]){0}",
    "lks_parse_date.text": '"2024-03-09"',
    "lks_parse_decimal.text": '"1"',
    "lks_parse_duration.text": '"1s"',
    "lks_parse_time.text": '"12:00"',
    "lks_parse_timestamp.text": '"2024-03-09"',
    "lks_parse_uuid.text": f'"{"0" * 32}"',
    "lks_query_column_at.type": "LKS_C_TYPE(int64_t)",
    "lks_value_of.type": "LKS_C_TYPE(int64_t)",
    "lks_parse_size.text": '"1kB"',
    "lks_parse_span.text": '"1s"',
    "lks_query_delete.query": '(lks_query_where_text(a_query(), "id < -1"), query)',
    "lks_row_writer_set_app_version.writer": "a_row_writer_with_id()",
    "lks_writer_set_app_version.writer": "a_writer_with_id()",
    "lks_parse_stage.text": '"statistics"',
    "lks_query_aggregate.text": '"sum(id)"',
    "lks_query_all_text.test": '"id = ?"',
    "lks_query_column.type": "LKS_C_TYPE(int64_t)",
    "lks_query_having.text": '"count(*) > 0"',
    "lks_query_having.query": '(lks_query_group_by(a_query(), "id"), query)',
    "lks_query_sql.text": "\"FROM 't' WHERE id = ?\"",
    "lks_sql_table.text": "\"FROM 't'\"",
    "lks_query_where_params.text": '"id = ?"',
    "lks_query_where_text.text": '"id = 1"',
    "lks_row_writer_add_column.type": "LKS_C_TYPE(int64_t)",
    "lks_table_open.uri": "table_path",
    "lks_table_open_catalog.uri": "table_path",
    "lks_table_open_catalog.files": "a_file_list()",
    "lks_table_open_memory.data": "a_file().data",
    "lks_table_open_memory.size": "a_file().size",
    "lks_table_remove_index.table": "a_table_with_index()",
}

# What may be NULL, by name or as "call.name".
OPTIONAL = {
    *["error", "options", "argument", "parent", "where", "stats", "release"],
    *["lks_credentials_set.value", "lks_dataset_set_metadata.value", "lks_error_set.message"],
    *["lks_dataset_new.registry", "lks_dataset_load.registry", "lks_dataset_array.type"],
    *["lks_row_writer_open.registry", "lks_row_writer_open_fields.registry"],
    *["lks_query_rows.mapping", "lks_query_rows_with.type", "lks_query_column.type"],
    *["lks_query_array.type", "lks_query_array_with.type", "lks_query_pick_row.type"],
    *["lks_query_on_progress.callback", "lks_query_on_warning.callback", "lks_rows_close.rows"],
    *["lks_query_column_at.type", "lks_mapping_checked.mapping", "lks_mapping_checked.usual"],
    *["lks_split_open.columns", "lks_store_open.self", "lks_store_open_uri.path"],
}


def declarations():
    """Each call's name, with its result type and its parameters' types and names."""
    text = "".join(path.read_text() for path in (ROOT / "include/lakesift").glob("*.h"))
    found = {}
    for result, call, listed in re.findall(r"^LKS_API ([^;(]*?)(lks_\w+)\(([^;]*)\);", text, re.M):
        parameters = []
        for each in re.findall(r"(?:[^,(]|\([^)]*\))+", " ".join(listed.split())):
            each = re.sub(r"^\s*(const )?(struct )?", "", each)
            if function := re.fullmatch(r".*\(\*(\w+)\)(.*)", each):
                parameters.append(("(*)" + re.sub(r"\*\w+", "*", function[2]), function[1]))
            elif each != "void":
                parameters.append(re.fullmatch(r"(.*?) ?(\w+)", each).groups())
        found[call] = (result.strip(), parameters)
    return found


def is_pointer(kind):
    return "*" in kind or kind.endswith(("_callback", "_chooser", "_finder"))


def valid(call, kind, name):
    for key in (f"{call}.{name}", kind + name, f"{kind} {name}", kind):
        if key in VALID:
            return VALID[key]
    return f"calloc(1, sizeof({kind[:-1]}))" if kind.endswith("*") else "1"


def statement(call, result, parameters, missing):
    """Makes the call without `missing`, which may be None, and checks what comes of it."""
    arguments = (
        "NULL" if name == missing else valid(call, kind, name) for kind, name in parameters
    )
    made = f"{call}({', '.join(arguments)})"
    if not missing or missing in OPTIONAL or f"{call}.{missing}" in OPTIONAL:
        status = "LKS_OK"
    elif dict(map(reversed, parameters))[missing] in (
        "lks_query *",
        "lks_filter *",
        "lks_member_test *",
    ):
        status = "LKS_ERROR_MEMORY"
    else:
        status = "LKS_ERROR_ARGUMENT"

    if call == "lks_error_set":
        return f"REQUIRE({made} == 1);"
    if call == "lks_value_of":
        return f"REQUIRE(({made}.kind == LKS_VALUE_INVALID) == ({status} != LKS_OK));"
    if result == "lks_status":
        return f"REQUIRE({made} == {status} && ({status} == LKS_OK || error.status == {status}));"
    if result == "lks_filter *":
        return f"REQUIRE(filter_status({made}) == {status});"
    if result == "lks_query *":
        return f"query = {made}; REQUIRE(query_status() == {status});"
    if result == "void" and missing != "query" and "lks_query *" in dict(parameters):
        is_builder = call not in ("lks_query_free", "lks_query_cancel")
        return f"{made}; REQUIRE(query_status() == {status});" if is_builder else f"{made};"
    if result == "void" or status == "LKS_OK":
        return f"{made};"
    absent = -1 if call in ("lks_table_version", "lks_table_schema_id") else 0
    return f"REQUIRE({made} == {absent});"


@pytest.mark.usefixtures("library_flags")
def test_the_headers_declare_exactly_what_is_exported():
    command = [
        "nm",
        "--dynamic",
        "--defined-only",
        "--format=just-symbols",
        BUILD / "liblakesift.so",
    ]
    assert set(subprocess.check_output(command, text=True).split()) == set(declarations())


def test_no_call_crashes_on_null_and_each_follows_the_rule(tmp_path, library_flags):
    cases = {
        f"{call}_without_{missing}": statement(call, result, parameters, missing)
        for call, (result, parameters) in declarations().items()
        for missing in [None, *(name for kind, name in parameters if is_pointer(kind))]
    }
    source = [
        '#include "null_arguments.h"',
        *(f"static void {name}(void) {{ {body} }}" for name, body in cases.items()),
        "int main(int count, char **given) {",
        "table_path = given[1], folder = given[2], url = given[3];",
        "int failures = 0;",
        *(f'failures += run_case({name}, "{name}");' for name in cases),
        "return failures > 0; }",
    ]
    (tmp_path / "main.c").write_text("\n".join(source))
    flags = [
        f"-I{Path(__file__).parent}",
        "-Werror=incompatible-pointer-types",
        "-Wno-unused-result",
    ]
    subprocess.run(["cc", "main.c", *flags, *library_flags], cwd=tmp_path, check=True)
    deltalake.write_deltalake(tmp_path / "table", pa.table({"id": [1]}))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/f.parquet"
        command = [tmp_path / "a.out", tmp_path / "table", tmp_path, url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout
