"""Snippets that cannot run as they stand. Each is found by its page and a part of its code."""

import re
from typing import NamedTuple


class Change(NamedTuple):
    page: str
    part: str
    swaps: tuple[tuple[str, str], ...] = ()
    before: str = ""
    after: str = ""
    language: str | None = None  # "" for what is no program


CENTS = """
static lks_status read_cents(const lks_decimal *from, cents *to, size_t count, lks_conversion *call)
{ return LKS_OK; }
static lks_status write_cents(const cents *from, lks_decimal *to, size_t n, lks_conversion *call)
{ return LKS_OK; }
"""
LOGIN = """
typedef struct { double seconds; const char *text; } token;
static const token *my_login(void *login) { static const token fresh = {60, "t"}; return &fresh; }
"""
CATALOG = "https://catalog.example.com/api"
PYICEBERG = """
import os
from pyiceberg.catalog.rest import RestCatalog
token = os.environ["TOKEN"]
pyiceberg_catalog = RestCatalog("c", uri=os.environ["CATALOG"], token=token)
"""

CHANGES = [
    Change("docs/cli.md", "lakesift COMMAND URI", language=""),
    Change("docs/custom-types.md", "LKS_CUSTOM_TYPE(cents", after=CENTS),
    # An object's time is that of its upload.
    Change("docs/delta.md", 'as_of="2024-', (("2024-", "2124-"),)),
    Change(
        "docs/functions.md",
        "strftime(ts, '%Y-%m')  ",
        ((")        ", "), "),),
        "SELECT ",
        "FROM 'logs/'",
        "sql",
    ),
    Change("docs/functions.md", "hour(ts AT TIME ZONE", language="sql"),
    Change("docs/iceberg.md", "--catalog ", ((CATALOG, "$CATALOG"),)),
    Change(
        "docs/iceberg.md",
        "pyiceberg_catalog",
        ((f'"{CATALOG}"', 'os.environ["CATALOG"]'),),
        PYICEBERG,
    ),
    Change(
        "docs/iceberg.md",
        "lks_rest_catalog",
        ((f'"{CATALOG}"', 'getenv("CATALOG")'), ("token}", 'getenv("TOKEN")}')),
    ),
    Change(
        "docs/install.md",
        "FetchContent_Declare",
        (("GIT_REPOSITORY file:///path/to/lakesift GIT_TAG main", "SOURCE_DIR $ENV{CHECKOUT}"),),
    ),
    Change(
        "docs/object-stores.md",
        "account_name=acme",
        (("account_name=acme --storage-option anonymous=true", 'connection_string="$SECRET"'),),
    ),
    Change("docs/object-stores.md", '{"connection_string": secret}'),
    Change(
        "docs/signing-in.md",
        "my_login(",
        (
            ("az://lake@acme/sales", "s3://lake/sales"),
            (
                'lks_credentials_set(credentials, "bearer_token", fresh->text, error)',
                "sign_in(credentials, error)",
            ),
        ),
        LOGIN,
    ),
    Change("docs/object-stores.md", "/mnt/bucket", (("/mnt/", "mnt/"),)),
    Change("docs/queries.md", "lks_sql_table(", ((" ...\n", " return 1;\n"),)),
    Change("docs/scale.md", "storage_options=options"),
    # The vendors' own programs and libraries are not installed. test_signing_in.py has their mocks.
    Change(
        "docs/signing-in.md",
        "aws sso login",
        (("aws sso", "# aws sso"), ("az login", "# az login"), ("gcloud auth", "# gcloud auth")),
    ),
    Change(
        "docs/signing-in.md",
        "boto3.Session",
        (
            ("boto3.Session(profile_name=", "botocore.session.Session(profile="),
            ("token = ", "# token = "),
            ("lakesift.write(", "# lakesift.write("),
        ),
        "import botocore.session\n",
    ),
    Change(
        "docs/structs.md",
        "LKS_INTO(totals",
        (("lks_query_select", "totals *years;\nlks_query_select"),),
    ),
    Change(
        "docs/structs.md",
        "LKS_ROWS(sale, sales)",
        before='sale sales[] = {{1, {"a", 1}, {150, 0, 2}, .year = 2024}}; count = 1;\n',
    ),
    Change(
        "docs/structs.md", "offsetof(row, price)", before="typedef struct { double price; } row;\n"
    ),
    Change("docs/writing.md", "copy events.parquet events/", before="rm -r events\n"),
]

# Whatever could lead a snippet to a real service, but for the buckets that the tests' server has.
REMOTE = re.compile(
    r"(?<!s3)://|s3://(?!lake/|bucket/)|storage.options?\b|credential|AWS_|AZURE_|GOOGLE_|boto|azure",
    re.I,
)


def change_for(snippet):
    return next((c for c in CHANGES if c.page == snippet.page and c.part in snippet.code), None)


def changed(snippet):
    change = change_for(snippet)
    if change is None:
        return snippet
    code = snippet.code
    for old, new in change.swaps:
        code = code.replace(old, new)
    language = snippet.language if change.language is None else change.language
    return snippet._replace(code=change.before + code + change.after, language=language)


def check_is_local(snippet):
    """Fails before a snippet is run that nobody has pointed at the tests' own servers."""
    change = change_for(snippet)
    for old, _ in change.swaps if change else ():
        assert old in snippet.code, f"{snippet} no longer has {old!r}; see changes.py"
    text = snippet.code.replace("'^https?://", "")
    assert change or not REMOTE.search(text), (
        f"{snippet} may reach a real service; point it at a local one in changes.py"
    )
