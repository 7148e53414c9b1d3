"""What the compilers make of the public headers: misuse must fail, even without -Werror."""

import shutil
import subprocess

import pytest

from conftest import ROOT

PRELUDE = """
#define LKS_USER_TYPES(X) X(usd)
#include <lakesift/lakesift.h>
typedef struct { float amount; } usd;
LKS_SAME_LAYOUT(usd, float);
typedef struct { int64_t count; } cents;
LKS_SAME_LAYOUT(cents, int64_t);
typedef struct {
    int32_t year; bool paid; lks_str name; lks_opt_str note; lks_decimal total; lks_date day;
    lks_list_str tags; usd price; cents tip; char code[4]; int bits : 3; long double wide;
    int *pointer; short codes[4];
} sale;
typedef struct { int32_t year; } other;
LKS_MAPPING(other, LKS_COLUMN(year));
lks_status to_other(const int32_t *from, other *to, size_t count, lks_conversion *call);
typedef struct { int32_t year; } third;
"""

GOOD_COLUMNS = """
    LKS_COLUMN(year, LKS_PARTITION, LKS_INDEXED), LKS_COLUMN(name, LKS_IGNORE_CASE),
    LKS_COLUMN_AS("remark", note, LKS_ALLOW_MISSING), LKS_COLUMN(total, LKS_DECIMAL(10, 2)),
    LKS_COLUMN(price), LKS_TYPED_COLUMN(tip, cents), LKS_COLUMN(tags), LKS_COLUMN(paid),
    LKS_COLUMN(code, LKS_IGNORE_CASE)
"""

GOOD_FILTER = """
    LKS_AND(LKS_EQ(sale, year, 2024), LKS_NOT(LKS_IN(sale, note, "a", lks_str_of("b"))),
            LKS_OR(LKS_GT(sale, price, 1.5), LKS_EQ(sale, paid, true), LKS_IS_NULL(sale, tip)),
            LKS_BETWEEN(sale, total, 1, "19.99"), LKS_STARTS_WITH(sale, name, "x"),
            LKS_EQ(sale, code, sales->code), LKS_EQ(sale, note, sales->note),
            LKS_IN(sale, price, sales->price, 2))
"""


def program(columns=GOOD_COLUMNS, where=GOOD_FILTER, statement="", declaration=""):
    return f"""{PRELUDE} {declaration}
        LKS_MAPPING(sale, {columns});
        void use(lks_query *query, lks_rows *rows, sale *sales, size_t *count)
        {{
            lks_query_where(query, {where});
            (void)lks_rows_read(rows, LKS_ROWS(sale, sales), 1, count, NULL);
            (void)lks_query_array(query, LKS_INTO(sale, &sales, LKS_MAPPING_OF(sale)), count, NULL);
            {statement};
        }}
    """


UNKNOWN_TYPE = "use_LKS_TYPED_COLUMN"
WRONG_LITERAL = "the_literal_does_not_suit_the_member"
NO_CHOICE = "not compatible with any"

MISUSES = [
    ("columns", "LKS_COLUMN(yaer)", "no member named"),
    ("columns", "LKS_COLUMN(codes)", UNKNOWN_TYPE),
    ("columns", "LKS_COLUMN(wide)", UNKNOWN_TYPE),
    ("columns", "LKS_COLUMN(pointer)", UNKNOWN_TYPE),
    ("columns", "LKS_COLUMN(tip)", UNKNOWN_TYPE),
    ("columns", "LKS_COLUMN(bits)", "bit-field"),
    ("columns", "LKS_TYPED_COLUMN(tip, usd)", NO_CHOICE),
    ("columns", "LKS_COLUMN(year, LKS_ALLOW_MISSING)", "needs_a_nullable_member"),
    ("columns", "LKS_TYPED_COLUMN(tip, cents, LKS_ALLOW_MISSING)", "needs_a_nullable_member"),
    ("columns", "LKS_COLUMN(year, LKS_DECIMAL(4, 0))", "needs_a_decimal_member"),
    ("columns", "LKS_COLUMN(day, LKS_TIMESTAMP(LKS_NANOS))", "needs_a_timestamp_member"),
    ("columns", "LKS_COLUMN(year, LKS_IGNORE_CASE)", "needs_a_string_member"),
    ("columns", "LKS_COLUMN(tags, LKS_PARTITION)", "needs_a_scalar_member"),
    ("where", "LKS_EQ(sale, yaer, 1)", "no member named"),
    ("where", 'LKS_EQ(sale, year, "2024")', WRONG_LITERAL),
    ("where", "LKS_LT(sale, year, 1.5)", WRONG_LITERAL),
    ("where", "LKS_EQ(sale, name, 5)", WRONG_LITERAL),
    ("where", "LKS_GT(sale, total, 19.99)", WRONG_LITERAL),
    ("where", "LKS_GT(sale, day, 20240101)", WRONG_LITERAL),
    ("where", 'LKS_GT(sale, price, "1")', WRONG_LITERAL),
    ("where", 'LKS_IN(sale, year, 1, 2, "3")', WRONG_LITERAL),
    ("where", 'LKS_BETWEEN(sale, year, 1, "2")', WRONG_LITERAL),
    ("where", 'LKS_EQ(sale, tags, "a")', WRONG_LITERAL),
    ("where", "LKS_EQ(sale, year, sales->price)", WRONG_LITERAL),
    ("where", "LKS_EQ(sale, year, sales->note)", WRONG_LITERAL),
    ("where", "LKS_EQ(sale, day, ((lks_duration){1, 0}))", WRONG_LITERAL),
    ("where", "LKS_EQ(sale, code, 5)", WRONG_LITERAL),
    ("where", "LKS_EQ(sale, note, NULL)", NO_CHOICE),
    ("where", "LKS_EQ(sale, tip, 1)", "add_the_members_type_to_LKS_USER_TYPES"),
    ("where", 'LKS_STARTS_WITH(sale, day, "2024")', "needs_a_string_member"),
    ("where", 'LKS_EQ_IGNORE_CASE(sale, total, "1")', "needs_a_string_member"),
    ("statement", "lks_rows_read(rows, LKS_ROWS(other, sales), 1, count, NULL)", NO_CHOICE),
    ("statement", "lks_rows_read(rows, LKS_ROWS(other, sales, NULL), 1, count, NULL)", NO_CHOICE),
    ("statement", "lks_query_first(query, LKS_INTO(sale, sales), NULL)", NO_CHOICE),
    ("declaration", "LKS_SAME_LAYOUT(third, double);", "differ in size"),
    ("declaration", "LKS_CUSTOM_TYPE(third, int32_t, to_other, NULL);", NO_CHOICE),
]


def check_syntax(compiler, language, source, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    command = [compiler, "-fsyntax-only", f"-I{ROOT}/include", *flags, "-x", language, "-"]
    return subprocess.run(command, input=source + "\n", capture_output=True, text=True, check=False)


STRICT = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]


@pytest.mark.parametrize("standard", ["c11", "c17", "gnu2x"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_proper_use_compiles_without_a_warning(compiler, standard):
    done = check_syntax(compiler, "c", program(), f"-std={standard}", *STRICT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("place", "misuse", "complaint"), MISUSES, ids=[m[1] for m in MISUSES])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_misuse_fails_to_compile(compiler, place, misuse, complaint):
    done = check_syntax(compiler, "c", program(**{place: misuse}), "-std=c17", "-w")
    errors = [line for line in done.stderr.splitlines() if " error: " in line]
    assert done.returncode != 0
    assert any(complaint in line for line in errors), errors


@pytest.mark.parametrize("flag", ["LKS_INDEXD", "LKS_DECIMAl(10, 2)", "LKS_DECIMAL", "LKS_NANOS"])
@pytest.mark.parametrize(("compiler", "most_lines"), [("gcc", 5), ("clang", 25)])
def test_a_misspelt_flag_is_one_short_error(compiler, most_lines, flag):
    source = program(columns=f"LKS_COLUMN(total, LKS_INDEXED, {flag}), LKS_COLUMN(year)")
    lines = check_syntax(compiler, "c", source, "-std=c17").stderr.splitlines()
    (error,) = [line for line in lines if " error: " in line]
    assert f"{flag} is not a flag" in error
    assert len(lines) <= most_lines


@pytest.mark.parametrize(
    ("compiler", "language"), [("gcc", "c"), ("clang", "c"), ("g++", "c++"), ("clang++", "c++")]
)
def test_an_ignored_status_is_a_warning(compiler, language):
    source = "#include <lakesift/table.h>\nvoid f(lks_table *t) { lks_table_refresh(t, 0); }"
    done = check_syntax(compiler, language, source)
    assert done.returncode == 0
    assert "warning: ignoring return" in done.stderr


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_can_include_the_headers_and_build_a_mapping(compiler, standard):
    source = """
        #include <lakesift/lakesift.h>
        extern "C" const lks_c_type *lks_builtin_type(const char *name);
        struct row { lks_opt_str name; };
        lks_status print(lks_query *query, lks_error *error)
        {
            lks_member member = {};
            member.name = "name";
            member.type.type = LKS_C_TYPE(lks_opt_str);
            lks_mapping mapping = {};
            mapping.name = "row";
            mapping.kind = LKS_C_STRUCT;
            mapping.size = sizeof(row);
            mapping.members = &member;
            mapping.member_count = 1;
            lks_rows *rows;
            if (lks_status status = lks_query_rows(query, &rows, &mapping, error))
                return status;
            LKS_FOR_EACH(row, each, rows) (void)lks_str_equals(each->name.value, "x");
            return lks_rows_close(rows, error);
        }
    """
    done = check_syntax(compiler, "c++", source, f"-std={standard}", *STRICT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("header", sorted(h.name for h in ROOT.glob("include/lakesift/*.h")))
def test_each_header_stands_alone_in_cpp(header):
    done = check_syntax("g++", "c++", f"#include <lakesift/{header}>\n", *STRICT)
    assert done.returncode == 0, done.stderr
