#include "store/local_system.h"

#ifndef _WIN32
#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static lks_status status_of(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return LKS_ERROR_NOT_FOUND;
    case EEXIST:
    case ENOTEMPTY:
        return LKS_ERROR_EXISTS;
    case EACCES:
    case EPERM:
    case EROFS:
        return LKS_ERROR_DENIED;
    case EMFILE:
    case ENFILE:
    case EAGAIN:
        return LKS_ERROR_UNAVAILABLE;
    case ESTALE:
        return LKS_ERROR_CHANGED;
    case ENOMEM:
        return LKS_ERROR_MEMORY;
    default:
        return LKS_ERROR_IO;
    }
}

/* Reports `errno`. */
static lks_status fail_call(lks_error *error)
{
    int number = errno;
    lks_status status = status_of(number);
    if (number == ENOENT)
        return FAIL(error, status, "no such file or folder");
    return FAIL(error, status, "%m");
}

static lks_status check_call(long result, lks_error *error)
{
    return result < 0 ? fail_call(error) : LKS_OK;
}

static int64_t nanos_of(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static file_state state_of(const struct stat *found)
{
    file_state state = {.kind = ENTRY_SPECIAL,
                        .device = found->st_dev,
                        .number = found->st_ino,
                        .links = found->st_nlink,
                        .modified_nanos = nanos_of(found->st_mtim),
                        .changed_nanos = nanos_of(found->st_ctim)};
    if (S_ISDIR(found->st_mode)) {
        state.kind = ENTRY_FOLDER;
    } else if (S_ISREG(found->st_mode) || S_ISLNK(found->st_mode)) {
        state.kind = ENTRY_FILE;
        state.size = (uint64_t)found->st_size;
    }
    return state;
}

lks_status path_describe(const char *path, file_state *state, lks_error *error)
{
    struct stat found;
    if (stat(path, &found) != 0)
        return fail_call(error);
    *state = state_of(&found);
    return LKS_OK;
}

/* Walking a path is half the cost, so the shared part is walked once. */
lks_status paths_describe(const char *folder, const char *const *paths, size_t count,
                          file_state *states, lks_error *error)
{
    int start = open(*folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    TRY(check_call(start, error));
    size_t skipped = strlen(folder);
    lks_status status = LKS_OK;
    for (size_t i = 0; i < count && status == LKS_OK; i++) {
        struct stat found;
        if (fstatat(start, paths[i] + skipped, &found, 0) == 0)
            states[i] = state_of(&found);
        else
            status = fail_call(error);
    }
    close(start);
    return status;
}

lks_status path_access(const char *path, store_access *access, lks_error *error)
{
    struct stat found;
    TRY(check_call(stat(path, &found), error));
    *access = (store_access){true, found.st_mode & 0777, found.st_uid, found.st_gid};
    /* With an access control list, the group's bits are only a ceiling for those that it names. */
    if (found.st_mode & S_IRWXG && !(found.st_mode & S_IROTH) &&
        getxattr(path, "system.posix_acl_access", NULL, 0) > 0)
        access->mode &= ~(unsigned)S_IRWXG;
    return LKS_OK;
}

lks_status path_remove(const char *path, lks_error *error)
{
    return check_call(remove(path), error);
}

lks_status path_rename(const char *from, const char *to, bool replace, lks_error *error)
{
    if (replace)
        return check_call(rename(from, to), error);
    if (syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return LKS_OK;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return fail_call(error);
    /* NFS has no such rename, but its links are atomic. */
    if (link(from, to) == 0) {
        (void)unlink(from);
        return LKS_OK;
    }
    if (errno != EPERM && errno != ENOSYS && errno != EOPNOTSUPP)
        return fail_call(error);
    return FAIL(
        error, LKS_ERROR_UNSUPPORTED,
        "this file system, like s3fs, gcsfuse and rclone, cannot rename on condition that a "
        "name is free, " SINGLE_WRITER_ADVICE);
}

lks_status path_resolve_links(const char *path, char **real, lks_error *error)
{
    *real = realpath(path, NULL);
    return *real ? LKS_OK : fail_call(error);
}

typedef struct posix_folder {
    int descriptor;
    entry_visitor visit;
    const void *argument;
} posix_folder;

static lks_status visit_entry(const posix_folder *folder, const struct dirent64 *entry,
                              lks_error *error)
{
    const char *name = entry->d_name;
    if (entry->d_type == DT_DIR)
        return folder->visit(folder->argument, name, &(file_state){.kind = ENTRY_FOLDER}, error);

    struct stat found;
    if (fstatat(folder->descriptor, name, &found, 0) != 0 &&
        fstatat(folder->descriptor, name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT
                   ? folder->visit(folder->argument, name, &(file_state){.kind = ENTRY_GONE}, error)
                   : fail_call(error);
    file_state state = state_of(&found);
    state.may_be_link = true;
    return folder->visit(folder->argument, name, &state, error);
}

/* readdir would add a system call and an allocation to each folder. */
static lks_status visit_entries(const posix_folder *folder, const char *start_after,
                                lks_error *error)
{
    _Alignas(struct dirent64) char entries[16 * KIB];
    for (;;) {
        long size = syscall(SYS_getdents64, folder->descriptor, entries, sizeof entries);
        if (size <= 0)
            return check_call(size, error);
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entry->d_name;
            at += entry->d_reclen;
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, start_after) > 0)
                TRY(visit_entry(folder, entry, error));
        }
    }
}

static int open_retrying(const char *path, int flags, mode_t mode)
{
    int descriptor;
    do
        descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

lks_status folder_visit(const char *path, const char *start_after, entry_visitor visit,
                        const void *argument, lks_error *error)
{
    posix_folder folder = {open_retrying(path, O_RDONLY | O_DIRECTORY, 0), visit, argument};
    TRY(check_call(folder.descriptor, error));
    lks_status status = visit_entries(&folder, start_after, error);
    close(folder.descriptor);
    return status;
}

lks_status folder_create(const char *path, lks_error *error)
{
    return check_call(mkdir(path, 0777), error);
}

lks_status folder_sync(const char *path, lks_error *error)
{
    /* A folder may be open to writing but not to reading. */
    int descriptor = open_retrying(path, O_RDONLY | O_DIRECTORY, 0);
    if (descriptor < 0)
        return errno == EACCES ? LKS_OK : fail_call(error);
    lks_status status = file_sync(descriptor, error);
    close(descriptor);
    return status;
}

lks_status file_open(const char *path, file_handle *file, lks_error *error)
{
    *file = open_retrying(path, O_RDONLY | O_NONBLOCK, 0);
    return check_call(*file, error);
}

lks_status file_describe(file_handle file, file_state *state, lks_error *error)
{
    struct stat found;
    if (fstat((int)file, &found) != 0)
        return fail_call(error);
    *state = state_of(&found);
    return LKS_OK;
}

bool file_has_local_number(file_handle file)
{
    enum { FUSE_MAGIC = 0x65735546 };
    struct statfs mount;
    return fstatfs((int)file, &mount) == 0 && mount.f_type == FUSE_MAGIC;
}

lks_status file_read_some(file_handle file, void *into, size_t size, uint64_t offset, size_t *count,
                          lks_error *error)
{
    ssize_t result;
    do
        result = pread((int)file, into, size, (off_t)offset);
    while (result < 0 && errno == EINTR);
    *count = (size_t)result;
    return check_call(result, error);
}

/* A failure leaves the file with its owner alone, or is that of a file system with no modes. */
static void grant_access(int descriptor, const store_access *access)
{
    mode_t mode = access->mode;
    if (fchown(descriptor, access->user, access->group) != 0 &&
        fchown(descriptor, (uid_t)-1, access->group) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    (void)fchmod(descriptor, mode);
}

lks_status file_create(const char *path, const store_access *access, file_handle *file,
                       lks_error *error)
{
    *file = open_retrying(path, O_WRONLY | O_CREAT | O_EXCL, access->is_limited ? 0600 : 0666);
    TRY(check_call(*file, error));
    if (access->is_limited)
        grant_access((int)*file, access);
    return LKS_OK;
}

lks_status file_write_some(file_handle file, const void *data, size_t size, size_t *count,
                           lks_error *error)
{
    ssize_t result;
    do
        result = write((int)file, data, size);
    while (result < 0 && errno == EINTR);
    *count = (size_t)result;
    return check_call(result, error);
}

void file_start_sync(file_handle file, uint64_t offset, uint64_t size)
{
    (void)sync_file_range((int)file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

lks_status file_sync(file_handle file, lks_error *error)
{
    /* EINVAL comes from file systems that have nothing to sync. */
    return fsync((int)file) == 0 || errno == EINVAL ? LKS_OK : fail_call(error);
}

void file_close(file_handle file)
{
    close((int)file);
}

lks_status file_close_written(file_handle file, lks_error *error)
{
    return close((int)file) == 0 || errno == EINTR ? LKS_OK : fail_call(error);
}
#endif
