# Shared by the scripts beside it, which run from the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
jobs=$(getconf _NPROCESSORS_ONLN)

build_packages=(
    gcc g++ libc6-dev binutils cmake ninja-build pkg-config
    libzstd-dev libsnappy-dev liblz4-dev libdeflate-dev libbrotli-dev libxxhash-dev libutf8proc-dev
    libpcre2-dev libyajl-dev libdragonbox-dev libcurl4-openssl-dev libssl-dev libexpat1-dev
    libcctz-dev tzdata libavro-dev libjansson-dev libmurmurhash-dev
)
test_packages=(
    libcmocka-dev python3 python3-dev python3-venv git ca-certificates openssl dpkg-dev file
    clang zsh fish
)

say() {
    printf '\n==> %s\n' "$*" >&2
}

# Notes something that was not checked, for the last line of .ci/run.
note_skipped() {
    say "Skipped: $*"
    echo "$*" >>"${LAKESIFT_SKIPPED:-/dev/null}"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. Elsewhere it names them and carries on.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. If a step fails, install your system's form of: $*"
        return
    fi
    local installed package missing=()
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
    for package in "$@"; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
        say "As root, run: apt-get install ${missing[*]}"
        exit 1
    fi
    say "Installing ${missing[*]}"
    # One unreachable source of other packages should not stop this.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Makes .venv hold the packages of tests/requirements.txt.
need_python_packages() {
    cmp -s tests/requirements.txt .venv/requirements.txt && return
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        say "The tests need Python 3.11 or later as python3"
        exit 1
    fi
    say "Installing Python packages into .venv"
    python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt .venv/requirements.txt
}

# configure FOLDER [CMAKE OPTIONS]
configure() {
    local folder=$1 generator=()
    shift
    if [ ! -f "$folder/CMakeCache.txt" ] && command -v ninja >/dev/null; then
        generator=(-G Ninja)
    fi
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING --no-warn-unused-cli "$@" |
        sed '/^-- /d; /^Not searching for unused/d'
}

# compile FOLDER [TARGETS]. Away from a terminal, the lines of progress are left out.
compile() {
    local command=(cmake --build "$1" --parallel "$jobs")
    shift
    [ $# = 0 ] || command+=(--target "$@")
    if [ -t 1 ]; then "${command[@]}"; else "${command[@]}" | sed '/^\[[0-9 %/]*\] /d'; fi
}

# run_c_tests FOLDER
run_c_tests() {
    ctest --test-dir "$1" --parallel "$jobs" --output-on-failure --no-tests=error |
        sed -E '/^ +Start +[0-9]+:/d'
    local names
    names=$(sed -nE 's/^\[  SKIPPED \] (\w+)$/\1/p' "$1/Testing/Temporary/LastTest.log" | sort -u | xargs)
    [ -z "$names" ] || note_skipped "C tests in $1 ($names)"
}

# private_apt FOLDER ARGUMENTS: apt-get with lists and downloads of its own, so that the system's
# packages stay as they are.
private_apt() {
    local state=$1
    shift
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    apt-get -qq -o Dir::State="$state" -o Dir::State::status="$state/status" \
        -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" "$@"
}

# check_queries TABLE COPY PROGRAM...: a build for another system must give the known answer for the
# demo table, and again for a copy of it that it wrote.
check_queries() {
    local table=$1 copy=$2 answer expected
    shift 2
    expected=$(printf '%s\n' 'n,total' '33,41302.96')
    "$@" copy "$table" "$copy" --partition-by region,year
    for table in "$table" "$copy"; do
        answer=$("$@" query "$table" --format csv --select 'count(*) AS n, sum(total_amount) AS total' \
            --where "year = 2024 AND region = 'eu-west' AND total_amount > 1000")
        printf '%s\n%s\n' "$table" "$answer"
        [ "$answer" = "$expected" ] || { say "Expected $expected"; exit 1; }
    done
}
