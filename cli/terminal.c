#include "terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, USUAL_HEIGHT = 24, LARGEST_WRITE = 1 << 30 };

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>

static HANDLE handle_of(channel which)
{
    return (HANDLE)_get_osfhandle((int)which);
}

static char *to_utf8(const wchar_t *wide)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = size > 0 ? malloc((size_t)size) : NULL;
    if (text)
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

int wmain(int count, wchar_t **wide_arguments)
{
    char **arguments = calloc((size_t)count + 1, sizeof *arguments);
    for (int index = 0; index < count; index++) {
        if (!arguments || !(arguments[index] = to_utf8(wide_arguments[index])))
            return EXIT_FAILURE;
    }
    for (int which = STANDARD_INPUT; which <= STANDARD_ERROR; which++)
        _setmode(which, _O_BINARY);

    UINT code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    int code = run_program(arguments + 1, (size_t)count - 1);
    SetConsoleOutputCP(code_page);
    return code;
}

channel_kind terminal_kind(channel which)
{
    DWORD mode;
    if (GetConsoleMode(handle_of(which), &mode))
        return CHANNEL_TERMINAL;
    return GetFileType(handle_of(which)) == FILE_TYPE_PIPE ? CHANNEL_PIPE : CHANNEL_FILE;
}

static window_size measure_window(channel which)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(handle_of(which), &screen))
        return (window_size){0};
    return (window_size){(size_t)screen.dwSize.X,
                         (size_t)(screen.srWindow.Bottom - screen.srWindow.Top) + 1};
}

static int cause_of_failed_write(channel which)
{
    (void)which;
    return _doserrno == ERROR_NO_DATA || _doserrno == ERROR_BROKEN_PIPE ? EPIPE : errno;
}

#else
#include <poll.h>
#include <sys/ioctl.h>

int main(int count, char **arguments)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    return run_program(arguments + 1, count > 0 ? (size_t)count - 1 : 0);
}

channel_kind terminal_kind(channel which)
{
    struct stat info;
    if (fstat((int)which, &info) != 0 || S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))
        return CHANNEL_PIPE;
    return S_ISCHR(info.st_mode) && isatty((int)which) ? CHANNEL_TERMINAL : CHANNEL_FILE;
}

static window_size measure_window(channel which)
{
    struct winsize window = {0};
    (void)ioctl((int)which, TIOCGWINSZ, &window);
    return (window_size){window.ws_col, window.ws_row};
}

/* 0 means that it is worth trying again. The parent may have left the pipe non-blocking. */
static int cause_of_failed_write(channel which)
{
    if (errno != EAGAIN)
        return errno == EINTR ? 0 : errno;
    (void)poll(&(struct pollfd){.fd = (int)which, .events = POLLOUT}, 1, -1);
    return 0;
}
#endif

window_size terminal_size(channel which)
{
    if (terminal_kind(which) != CHANNEL_TERMINAL)
        return (window_size){0};
    window_size size = measure_window(which);
    return (window_size){size.width ? size.width : USUAL_WIDTH,
                         size.height ? size.height : USUAL_HEIGHT};
}

int terminal_write(channel which, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write((int)which, data, (unsigned)MIN(size, LARGEST_WRITE));
        if (written < 0) {
            int cause = cause_of_failed_write(which);
            if (cause != 0)
                return cause;
            continue;
        }
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

int64_t terminal_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static atomic_int caught_signal;

static void record_signal(int number)
{
    caught_signal = number;
    (void)signal(number, SIG_DFL);
}

void terminal_catch_interrupts(void)
{
    const int numbers[] = {SIGINT, SIGTERM};
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        if (signal(numbers[index], record_signal) == SIG_IGN)
            (void)signal(numbers[index], SIG_IGN);
    }
}

bool terminal_was_interrupted(void)
{
    return caught_signal != 0;
}

void terminal_resume_interrupt(void)
{
    (void)raise(caught_signal);
}
