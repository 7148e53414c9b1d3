#include "base/os_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#ifdef _WIN32
#include <windows.h>
#define MAKE_FOLDER(path) mkdir(path)
#define PLAIN_FILE_FLAGS (O_BINARY | O_NOINHERIT)
#else
#define MAKE_FOLDER(path) mkdir((path), S_IRWXU)
#define PLAIN_FILE_FLAGS O_CLOEXEC
#endif

static bool is_private_folder(const char *path)
{
    struct stat found;
#ifdef _WIN32
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
#else
    return lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
           (found.st_mode & (S_IRWXG | S_IRWXO)) == 0;
#endif
}

lks_status os_private_folder(const char *parent, arena *memory, const char **path, lks_error *error)
{
#ifdef _WIN32
    char *own = arena_format(memory, "%s/lakesift", parent);
#else
    char *own = arena_format(memory, "%s/lakesift-%lu", parent, (unsigned long)geteuid());
#endif
    TRY_ALLOC(own, error);
    for (char *slash = own; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)MAKE_FOLDER(own);
        *slash = '/';
    }
    if (MAKE_FOLDER(own) != 0 && errno != EEXIST)
        return FAIL(error, LKS_ERROR_IO, "cannot make %s: %s", own, strerror(errno));
    if (!is_private_folder(own))
        return FAIL(error, LKS_ERROR_DENIED,
                    "%s must be a folder of yours that nobody else can enter; remove it", own);
    *path = own;
    return LKS_OK;
}

FILE *os_create_private(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | PLAIN_FILE_FLAGS, S_IRUSR | S_IWUSR);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (descriptor >= 0 && !file)
        close(descriptor);
    return file;
}

bool os_replace(const char *from, const char *to)
{
#ifdef _WIN32
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
#else
    return rename(from, to) == 0;
#endif
}

void os_touch(const char *path)
{
    (void)utime(path, NULL);
}

bool os_measure_file(const char *path, uint64_t *size, int64_t *modified_nanos)
{
    struct stat found;
    if (stat(path, &found) != 0)
        return false;
    *size = (uint64_t)found.st_size;
    *modified_nanos = (int64_t)found.st_mtime * 1000000000;
#ifdef __linux__
    *modified_nanos += found.st_mtim.tv_nsec;
#endif
    return true;
}
