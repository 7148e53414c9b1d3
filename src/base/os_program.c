#include "base/os_program.h"

#include "base/os.h"

#include <stdlib.h>

enum { POLL_MS = 20 };
#define MOST_OUTPUT MIB

#ifdef _WIN32
#include <windows.h>

#define PATH_SEPARATOR ";"
#define FOLDER_SEPARATORS "/\\"
static const char *const endings[] = {".exe", ".cmd", ".bat", ""};

typedef struct child {
    HANDLE process, output;
} child;

static bool is_absolute(const char *path)
{
    return path[0] && (path[1] == ':' || (path[0] == '\\' && path[1] == '\\'));
}

static bool is_program(const char *path)
{
    DWORD attributes = GetFileAttributesA(path);
    return attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

/* Quotes a word as the C runtime reads one. */
static void add_word(text_builder *line, const char *word)
{
    text_add_string(line, line->size > 0 ? " \"" : "\"");
    for (size_t slashes = 0;; word++) {
        for (size_t i = 0; (*word == '"' || !*word) && i < slashes + (*word == '"'); i++)
            text_add_string(line, "\\");
        if (!*word)
            break;
        slashes = *word == '\\' ? slashes + 1 : 0;
        text_add(line, word, 1);
    }
    text_add_string(line, "\"");
}

/* `az` and `gcloud` are batch files here, which the system gives to cmd.exe. */
static bool would_be_interpreted(const os_program *program)
{
    const char *dot = strrchr(program->path, '.');
    bool is_batch = dot && (_stricmp(dot, ".cmd") == 0 || _stricmp(dot, ".bat") == 0);
    for (const char *const *word = program->arguments + 1; is_batch && *word; word++) {
        if (strpbrk(*word, "\"%!^&|<>\r\n"))
            return true;
    }
    return false;
}

static bool create_process(const os_program *program, HANDLE output, HANDLE nothing, child *started)
{
    text_builder line = {0}, block = {0};
    add_word(&line, program->path);
    for (const char *const *word = program->arguments + 1; *word; word++)
        add_word(&line, *word);
    for (const char *const *setting = program->environment; *setting; setting++)
        text_add(&block, *setting, strlen(*setting) + 1);
    STARTUPINFOA start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = nothing,
                          .hStdOutput = output,
                          .hStdError = nothing};
    PROCESS_INFORMATION made = {0};
    bool runs = !line.failed && !block.failed &&
                CreateProcessA(NULL, line.data, NULL, NULL, TRUE, CREATE_NO_WINDOW, block.data,
                               NULL, &start, &made);
    if (runs)
        CloseHandle(made.hThread);
    started->process = made.hProcess;
    text_free(&line);
    text_free(&block);
    return runs;
}

static lks_status start_child(const os_program *program, child *started, lks_error *error)
{
    if (would_be_interpreted(program))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "is a batch file, and cmd.exe would alter its words");
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    HANDLE writing;
    if (!CreatePipe(&started->output, &writing, &inherited, 0))
        return FAIL(error, LKS_ERROR_IO, "cannot be started");
    SetHandleInformation(started->output, HANDLE_FLAG_INHERIT, 0);
    HANDLE nothing =
        CreateFileA("NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                    &inherited, OPEN_EXISTING, 0, NULL);
    bool runs = create_process(program, writing, nothing, started);
    CloseHandle(nothing);
    CloseHandle(writing);
    if (runs)
        return LKS_OK;
    CloseHandle(started->output);
    return FAIL(error, LKS_ERROR_IO, "cannot be started");
}

static size_t read_printed(const child *running, char *into, size_t room)
{
    DWORD size = 0;
    bool has_any = PeekNamedPipe(running->output, NULL, 0, NULL, &size, NULL) && size > 0;
    return has_any && ReadFile(running->output, into, (DWORD)MIN(size, room), &size, NULL) ? size
                                                                                           : 0;
}

static bool await_end(const child *running, int *code)
{
    DWORD found = 0;
    bool has_ended = WaitForSingleObject(running->process, POLL_MS) == WAIT_OBJECT_0 &&
                     GetExitCodeProcess(running->process, &found);
    *code = (int)found;
    return has_ended;
}

static void close_child(const child *running, bool has_ended)
{
    if (!has_ended)
        TerminateProcess(running->process, 1);
    CloseHandle(running->process);
    CloseHandle(running->output);
}

#else
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH_SEPARATOR ":"
#define FOLDER_SEPARATORS "/"
static const char *const endings[] = {""};

typedef struct child {
    pid_t process;
    int output;
} child;

static bool is_absolute(const char *path)
{
    return *path == '/';
}

static bool is_program(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISREG(found.st_mode) && access(path, X_OK) == 0;
}

/* Returns an errno. Our threads block every signal, which the program must not inherit. */
static int spawn(const os_program *program, int output, pid_t *process)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    bool is_ready = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) == 0 &&
                    posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDWR, 0) == 0 &&
                    posix_spawn_file_actions_adddup2(&files, 0, STDERR_FILENO) == 0;
#if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34 /* libcurl's connections are not closed on exec */
    is_ready &= posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0;
#endif
    int number = is_ready ? posix_spawn(process, program->path, &files, &attributes,
                                        (char *const *)program->arguments,
                                        (char *const *)program->environment)
                          : ENOMEM;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return number;
}

static lks_status start_child(const os_program *program, child *started, lks_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "cannot be started (%m)");
    started->output = ends[0];
    (void)fcntl(ends[0], F_SETFL, O_NONBLOCK);
    int number = spawn(program, ends[1], &started->process);
    close(ends[1]);
    if (number == 0)
        return LKS_OK;
    close(ends[0]);
    errno = number;
    return FAIL(error, LKS_ERROR_IO, "cannot be started (%m)");
}

static size_t read_printed(const child *running, char *into, size_t room)
{
    ssize_t size = read(running->output, into, room);
    return size > 0 ? (size_t)size : 0;
}

/* Waits a little. The pipe does not tell: a daemon that the program starts may hold it open. In a
 * process that ignores SIGCHLD the exit code is lost, and the output has to speak for itself. */
static bool await_end(const child *running, int *code)
{
    struct pollfd printed = {running->output, POLLIN, 0};
    if (poll(&printed, 1, POLL_MS) > 0 && !(printed.revents & POLLIN))
        (void)poll(NULL, 0, 1);
    int outcome = 0;
    bool has_ended = waitpid(running->process, &outcome, WNOHANG) != 0;
    *code = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome);
    return has_ended;
}

static void close_child(const child *running, bool has_ended)
{
    if (!has_ended && kill(running->process, SIGKILL) == 0)
        (void)waitpid(running->process, NULL, 0);
    close(running->output);
}
#endif

/* Leaves `*path` NULL if there is no such program. */
static lks_status try_path(const char *folder, size_t size, const char *name, arena *memory,
                           const char **path, lks_error *error)
{
    for (size_t i = 0; i < COUNT_OF(endings) && !*path; i++) {
        const char *full = arena_format(memory, "%.*s%s%s%s", (int)size, folder,
                                        size > 0 ? "/" : "", name, endings[i]);
        TRY_ALLOC(full, error);
        *path = is_program(full) ? full : NULL;
    }
    return LKS_OK;
}

static lks_status search(const char *name, arena *memory, const char **path, lks_error *error)
{
    if (strpbrk(name, FOLDER_SEPARATORS))
        return try_path("", 0, name, memory, path, error);
    for (const char *folder = getenv("PATH"); folder && *folder && !*path;) {
        size_t size = strcspn(folder, PATH_SEPARATOR);
        if (is_absolute(folder))
            TRY(try_path(folder, size, name, memory, path, error));
        folder += size + (folder[size] != '\0');
    }
    return LKS_OK;
}

lks_status os_program_find(const char *const *arguments, arena *memory, os_program *program,
                           lks_error *error)
{
    *program = (os_program){.arguments = arguments};
    TRY(search(arguments[0], memory, &program->path, error));
    if (!program->path)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "is not installed, or not on the PATH");

    size_t count = 0;
    while (environ && environ[count])
        count++;
    const char **settings = ARENA_NEW(memory, const char *, count + 1);
    TRY_ALLOC(program->environment = settings, error);
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(settings[i] = arena_string(memory, environ[i]), error);
    return LKS_OK;
}

static lks_status take_output(const child *running, text_builder *output, lks_error *error)
{
    char printed[4 * KIB];
    for (size_t size; (size = read_printed(running, printed, sizeof printed)) > 0;) {
        text_add(output, printed, size);
        if (output->failed)
            return FAIL_MEMORY(error);
        if (output->size > MOST_OUTPUT)
            return FAIL(error, LKS_ERROR_LIMIT, "printed more than a megabyte");
    }
    return LKS_OK;
}

lks_status os_program_run(const os_program *program, int64_t limit_ms,
                          const atomic_bool *is_stopped, text_builder *output, lks_error *error)
{
    child running;
    TRY(start_child(program, &running, error));
    int64_t deadline = os_monotonic_nanos() + limit_ms * 1000000;
    lks_status status = LKS_OK;
    bool has_ended = false;
    int code = 0;
    while (status == LKS_OK && !has_ended) {
        has_ended = await_end(&running, &code);
        status = take_output(&running, output, error);
        if (!has_ended && *is_stopped)
            status = FAIL(error, LKS_ERROR_CANCELLED, "was cancelled");
        else if (!has_ended && os_monotonic_nanos() > deadline)
            status =
                FAIL(error, LKS_ERROR_UNAVAILABLE, "did not end in %g s", (double)limit_ms / 1e3);
    }
    close_child(&running, has_ended);
    TRY(status);
    return code == 0 ? LKS_OK : FAIL(error, LKS_ERROR_DENIED, "failed with the exit code %d", code);
}
