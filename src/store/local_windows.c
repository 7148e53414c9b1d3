#include "store/local_system.h"

#ifdef _WIN32
#include "store/local.h"

#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

#define TICKS_FROM_1601_TO_1970 116444736000000000U
#define LONG_PREFIX L"\\\\?\\"
#define LONG_SHARE_PREFIX L"\\\\?\\UNC"

enum { LONGEST_PATH = 32768, PREFIX_ROOM = 8 };

static lks_status status_of(DWORD number)
{
    switch (number) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_DIRECTORY:
        return LKS_ERROR_NOT_FOUND;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
    case ERROR_DIR_NOT_EMPTY:
        return LKS_ERROR_EXISTS;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return LKS_ERROR_DENIED;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_TOO_MANY_OPEN_FILES:
        return LKS_ERROR_UNAVAILABLE;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return LKS_ERROR_MEMORY;
    default:
        return LKS_ERROR_IO;
    }
}

/* Reports the thread's last error. */
static lks_status fail_call(lks_error *error)
{
    DWORD number = GetLastError();
    lks_status status = status_of(number);
    if (status == LKS_ERROR_NOT_FOUND)
        return FAIL(error, status, "no such file or folder");
    wchar_t wide[200];
    char text[3 * COUNT_OF(wide) + 1] = {0};
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, number, 0, wide, COUNT_OF(wide), NULL);
    WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, text, sizeof text - 1, NULL, NULL);
    return FAIL(error, status, "%s(error %lu)", text, number);
}

static lks_status check_call(BOOL succeeded, lks_error *error)
{
    return succeeded ? LKS_OK : fail_call(error);
}

static void add_long_prefix(wchar_t *to, const wchar_t *full)
{
    bool is_share = full[0] == L'\\' && full[1] == L'\\';
    bool is_device = is_share && (full[2] == L'.' || full[2] == L'?');
    const wchar_t *prefix = is_device ? L"" : is_share ? LONG_SHARE_PREFIX : LONG_PREFIX;
    full += is_share && !is_device;
    wmemmove(to + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(to, prefix, wcslen(prefix));
}

/* The absolute form that is not held to 260 characters. Free it with `free`. */
static lks_status widen_path(const char *path, wchar_t **result, lks_error *error)
{
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    if (length == 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the path is not UTF-8");
    wchar_t *given = calloc((size_t)length, sizeof(wchar_t));
    TRY_ALLOC(given, error);
    MultiByteToWideChar(CP_UTF8, 0, path, -1, given, length);
    DWORD room = GetFullPathNameW(given, 0, NULL, NULL);
    lks_status status = check_call(room > 0, error);
    *result = status == LKS_OK ? calloc(room + PREFIX_ROOM, sizeof(wchar_t)) : NULL;
    if (*result) {
        GetFullPathNameW(given, room, *result + PREFIX_ROOM, NULL);
        add_long_prefix(*result, *result + PREFIX_ROOM);
    }
    free(given);
    return status != LKS_OK || *result ? status : FAIL_MEMORY(error);
}

/* Others may write, replace or remove the file meanwhile, as on Unix. */
static lks_status open_handle(const char *path, DWORD access, DWORD disposition, HANDLE *handle,
                              lks_error *error)
{
    wchar_t *wide = NULL;
    TRY(widen_path(path, &wide, error));
    *handle = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                          NULL, disposition, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    lks_status status = check_call(*handle != INVALID_HANDLE_VALUE, error);
    free(wide);
    return status;
}

static int64_t nanos_of(LARGE_INTEGER ticks)
{
    return (int64_t)(((uint64_t)ticks.QuadPart - TICKS_FROM_1601_TO_1970) * 100);
}

static entry_kind kind_of(DWORD attributes)
{
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? ENTRY_FOLDER : ENTRY_FILE;
}

lks_status file_describe(file_handle file, file_state *state, lks_error *error)
{
    *state = (file_state){.kind = ENTRY_SPECIAL};
    if (GetFileType((HANDLE)file) != FILE_TYPE_DISK)
        return LKS_OK;
    BY_HANDLE_FILE_INFORMATION found;
    FILE_BASIC_INFO times;
    TRY(check_call(GetFileInformationByHandle((HANDLE)file, &found), error));
    TRY(check_call(GetFileInformationByHandleEx((HANDLE)file, FileBasicInfo, &times, sizeof times),
                   error));
    *state = (file_state){.kind = kind_of(found.dwFileAttributes),
                          .number = (uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow,
                          .size = (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                          .links = found.nNumberOfLinks,
                          .modified_nanos = nanos_of(times.LastWriteTime),
                          .changed_nanos = nanos_of(times.ChangeTime)};
    return LKS_OK;
}

lks_status path_describe(const char *path, file_state *state, lks_error *error)
{
    HANDLE handle;
    TRY(open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, &handle, error));
    lks_status status = file_describe((file_handle)handle, state, error);
    CloseHandle(handle);
    return status;
}

lks_status paths_describe(const char *folder, const char *const *paths, size_t count,
                          file_state *states, lks_error *error)
{
    (void)folder;
    for (size_t i = 0; i < count; i++)
        TRY(path_describe(paths[i], &states[i], error));
    return LKS_OK;
}

static lks_status final_path(HANDLE handle, wchar_t *wide, char **real, lks_error *error)
{
    TRY(check_call(GetFinalPathNameByHandleW(handle, wide, LONGEST_PATH, 0) > 0, error));
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    TRY_ALLOC(*real = calloc((size_t)size + 1, 1), error);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, *real, size, NULL, NULL);
    local_path_normalize(*real);
    return LKS_OK;
}

lks_status path_resolve_links(const char *path, char **real, lks_error *error)
{
    HANDLE handle;
    TRY(open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, &handle, error));
    wchar_t *wide = calloc(LONGEST_PATH + 1, sizeof(wchar_t));
    lks_status status = wide ? final_path(handle, wide, real, error) : FAIL_MEMORY(error);
    free(wide);
    CloseHandle(handle);
    return status;
}

lks_status path_remove(const char *path, lks_error *error)
{
    wchar_t *wide = NULL;
    TRY(widen_path(path, &wide, error));
    DWORD attributes = GetFileAttributesW(wide);
    bool is_folder = attributes != INVALID_FILE_ATTRIBUTES && kind_of(attributes) == ENTRY_FOLDER;
    lks_status status = check_call(is_folder ? RemoveDirectoryW(wide) : DeleteFileW(wide), error);
    free(wide);
    return status;
}

lks_status path_access(const char *path, store_access *access, lks_error *error)
{
    (void)path, (void)error;
    *access = (store_access){0};
    return LKS_OK;
}

lks_status path_rename(const char *from, const char *to, bool replace, lks_error *error)
{
    wchar_t *old_name = NULL;
    wchar_t *new_name = NULL;
    DWORD flags = MOVEFILE_WRITE_THROUGH | (replace ? MOVEFILE_REPLACE_EXISTING : 0);
    lks_status status = widen_path(from, &old_name, error);
    if (status == LKS_OK)
        status = widen_path(to, &new_name, error);
    if (status == LKS_OK)
        status = check_call(MoveFileExW(old_name, new_name, flags), error);
    free(old_name);
    free(new_name);
    if (status == LKS_ERROR_DENIED && replace)
        return FAIL(error, status,
                    "it cannot be replaced: it is read-only, or a program has it open");
    return status;
}

typedef struct windows_folder {
    HANDLE handle;
    const char *path, *start_after;
    entry_visitor visit;
    const void *argument;
} windows_folder;

/* A listing describes a link itself, not what it leads to. */
static lks_status follow_link(const windows_folder *folder, const char *name, file_state *state,
                              lks_error *error)
{
    arena memory = {0};
    const char *path = arena_format(&memory, "%s/%s", folder->path, name);
    TRY_ALLOC(path, error);
    if (path_describe(path, state, NULL) != LKS_OK)
        *state = (file_state){.kind = ENTRY_FILE, .size = 1};
    state->may_be_link = true;
    arena_free(&memory);
    return LKS_OK;
}

static lks_status visit_entry(const windows_folder *folder, const FILE_ID_BOTH_DIR_INFO *entry,
                              lks_error *error)
{
    char name[3 * MAX_PATH + 1] = {0};
    WideCharToMultiByte(CP_UTF8, 0, entry->FileName, (int)(entry->FileNameLength / sizeof(wchar_t)),
                        name, sizeof name - 1, NULL, NULL);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, folder->start_after) <= 0)
        return LKS_OK;
    file_state state = {.kind = kind_of(entry->FileAttributes),
                        .number = (uint64_t)entry->FileId.QuadPart,
                        .size = (uint64_t)entry->EndOfFile.QuadPart,
                        .modified_nanos = nanos_of(entry->LastWriteTime),
                        .changed_nanos = nanos_of(entry->ChangeTime)};
    if (entry->FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT)
        TRY(follow_link(folder, name, &state, error));
    return folder->visit(folder->argument, name, &state, error);
}

static lks_status visit_entries(const windows_folder *folder, lks_error *error)
{
    _Alignas(FILE_ID_BOTH_DIR_INFO) char entries[16 * KIB];
    while (GetFileInformationByHandleEx(folder->handle, FileIdBothDirectoryInfo, entries,
                                        sizeof entries)) {
        for (size_t at = 0, step = 1; step > 0; at += step) {
            const FILE_ID_BOTH_DIR_INFO *entry = (const FILE_ID_BOTH_DIR_INFO *)(entries + at);
            step = entry->NextEntryOffset;
            TRY(visit_entry(folder, entry, error));
        }
    }
    return check_call(GetLastError() == ERROR_NO_MORE_FILES, error);
}

lks_status folder_visit(const char *path, const char *start_after, entry_visitor visit,
                        const void *argument, lks_error *error)
{
    windows_folder folder = {NULL, path, start_after, visit, argument};
    TRY(open_handle(path, FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES, OPEN_EXISTING, &folder.handle,
                    error));
    file_state state;
    lks_status status = file_describe((file_handle)folder.handle, &state, error);
    if (status == LKS_OK && state.kind != ENTRY_FOLDER)
        status = FAIL(error, LKS_ERROR_NOT_FOUND, "it is not a folder");
    if (status == LKS_OK)
        status = visit_entries(&folder, error);
    CloseHandle(folder.handle);
    return status;
}

lks_status folder_create(const char *path, lks_error *error)
{
    wchar_t *wide = NULL;
    TRY(widen_path(path, &wide, error));
    lks_status status = check_call(CreateDirectoryW(wide, NULL), error);
    free(wide);
    return status;
}

/* A rename is written through, and a folder has no sync of its own. */
lks_status folder_sync(const char *path, lks_error *error)
{
    (void)path, (void)error;
    return LKS_OK;
}

lks_status file_open(const char *path, file_handle *file, lks_error *error)
{
    return open_handle(path, GENERIC_READ, OPEN_EXISTING, (HANDLE *)file, error);
}

bool file_has_local_number(file_handle file)
{
    (void)file;
    return false;
}

lks_status file_read_some(file_handle file, void *into, size_t size, uint64_t offset, size_t *count,
                          lks_error *error)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD done = 0;
    BOOL succeeded = ReadFile((HANDLE)file, into, (DWORD)MIN(size, GIB), &done, &place);
    *count = done;
    return check_call(succeeded || GetLastError() == ERROR_HANDLE_EOF, error);
}

lks_status file_create(const char *path, const store_access *access, file_handle *file,
                       lks_error *error)
{
    (void)access;
    return open_handle(path, GENERIC_WRITE, CREATE_NEW, (HANDLE *)file, error);
}

lks_status file_write_some(file_handle file, const void *data, size_t size, size_t *count,
                           lks_error *error)
{
    DWORD done = 0;
    BOOL succeeded = WriteFile((HANDLE)file, data, (DWORD)MIN(size, GIB), &done, NULL);
    *count = done;
    return check_call(succeeded, error);
}

void file_start_sync(file_handle file, uint64_t offset, uint64_t size)
{
    (void)file, (void)offset, (void)size;
}

lks_status file_sync(file_handle file, lks_error *error)
{
    return check_call(FlushFileBuffers((HANDLE)file), error);
}

void file_close(file_handle file)
{
    CloseHandle((HANDLE)file);
}

lks_status file_close_written(file_handle file, lks_error *error)
{
    return check_call(CloseHandle((HANDLE)file), error);
}
#endif
