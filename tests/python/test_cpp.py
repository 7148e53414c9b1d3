"""What the compilers make of lakesift.hpp. Its behaviour is tested in tests/cxx."""

import re
import shutil
import subprocess

import pytest

from conftest import ROOT

COMPILERS = ["g++", "clang++"]
STRICT = [
    *["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wsign-conversion", "-pedantic", "-Werror"],
]

OUTPUTS = {
    "sales_report": "2: cocoa for 1999.99, gift, 2 tags\n4: tea for 1200.00, no note, 1 tags\n"
    "2 sales for 3199.99\n",
    "own_types": "Bergen: 24 hours for 7950 cents\n",
}


def compile_cpp(compiler, source, *flags, **options):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    command = [compiler, f"-I{ROOT}/include", "-x", "c++", "-", *flags]
    return subprocess.run(
        command, input=source, capture_output=True, text=True, check=False, **options
    )


def output_of(compiler, source, folder, *flags):
    done = compile_cpp(compiler, source, *STRICT, *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    return subprocess.check_output([folder / "a.out"], cwd=folder, text=True)


@pytest.mark.parametrize("example", sorted(path.stem for path in ROOT.glob("examples/*.cpp")))
@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_example_builds_without_a_warning_and_runs(compiler, example, tmp_path, library_flags):
    source = (ROOT / f"examples/{example}.cpp").read_text()
    assert output_of(compiler, source, tmp_path, "-std=c++17", *library_flags) == OUTPUTS[example]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_cpp20_takes_it_too(compiler):
    source = (ROOT / "examples/own_types.cpp").read_text()
    source += "static_assert(std::ranges::input_range<lakesift::rows<hotels::stay>>);\n"
    done = compile_cpp(compiler, source, "-std=c++20", "-fsyntax-only", *STRICT)
    assert done.returncode == 0, done.stderr


PRELUDE = """
#include <lakesift/lakesift.hpp>
using lakesift::column;
using lakesift::member;
enum class colour { red };
enum class shape { round };
template <int> struct row {
    int year; bool paid; std::string name; std::optional<std::string> note; lks_decimal total;
    lks_date day; std::vector<int> tags; colour tint; std::string_view view; int unmapped;
    long double wide;
};
template <int N> constexpr auto lakesift_mapping(lakesift::tag<row<N>>)
{
    using R = row<N>;
    return lakesift::mapping("row", column("year", &R::year), column("paid", &R::paid),
        column("name", &R::name), column("note", &R::note), column("total", &R::total),
        column("day", &R::day), column("tags", &R::tags), column("tint", &R::tint),
        column("view", &R::view));
}
"""

WRONG_LITERAL = "the literal does not suit the member"

MISUSES = [
    ('member<&R::year> == "2024"', WRONG_LITERAL),
    ("member<&R::year> < 1.5", WRONG_LITERAL),
    ("5 == member<&R::name>", WRONG_LITERAL),
    ("member<&R::paid> == 2", WRONG_LITERAL),
    ("member<&R::total> > 19.99", WRONG_LITERAL),
    ("member<&R::day>.between(1, 2)", WRONG_LITERAL),
    ("member<&R::note>.in({1, 2})", WRONG_LITERAL),
    ("member<&R::tags> == 1", WRONG_LITERAL),
    ("member<&R::tint> == shape::round", WRONG_LITERAL),
    ("member<&R::year> == member<&R::name>", "cannot be compared"),
    ("member<&R::note> < std::nullopt", "takes only == and !="),
    ('member<&R::year>.like("2%")', "needs a string member"),
    ("member<&R::unmapped> == 1", "mapping lacks"),
    ('column("a", &R::year).allow_missing()', "needs a std::optional member"),
    ('column("a", &R::year).decimal(4, 0)', "needs a decimal member"),
    ('column("a", &R::tags).partition()', "needs a scalar member"),
    ('column("a", &R::year).ignore_case()', "needs a string member"),
    ('query.column<long double>("a")', "does not know this type"),
    ("query.to_vector<R>()", "would outlive their text"),
    ("query.first<R>()", "would outlive its text"),
    ("query.array<R>()", "only structs whose members are C types"),
]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_misuse_is_one_plain_error(compiler):
    """Each has a struct of its own, so that one compilation reports them all."""
    source = PRELUDE + "".join(
        f"void use{i}(lakesift::query &query) {{ using R = row<{i}>; (void)({misuse}); }}\n"
        for i, (misuse, _) in enumerate(MISUSES)
    )
    limit = ["-ferror-limit=0"] if compiler == "clang++" else []
    done = compile_cpp(compiler, source, "-std=c++17", "-fsyntax-only", "-w", *limit)
    errors = [line for line in done.stderr.splitlines() if " error: " in line]
    complaints = [complaint for _, complaint in MISUSES]
    assert len(errors) == len(MISUSES), errors
    for complaint in complaints:
        assert sum(complaint in line for line in errors) == complaints.count(complaint), complaint


def test_the_wrong_header_or_standard_says_so():
    source = "#include <lakesift/lakesift.h>\nstruct a { int b; };\nLKS_MAPPING(a, LKS_COLUMN(b));"
    errors = re.findall(" error: (.*)", compile_cpp("g++", source, "-fsyntax-only").stderr)
    assert len(errors) == 1 and "include <lakesift/lakesift.hpp>" in errors[0]
    done = compile_cpp("g++", "#include <lakesift/lakesift.hpp>", "-std=c++14", "-E")
    assert "needs C++17" in done.stderr
