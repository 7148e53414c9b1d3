#include "base/os.h"

#ifdef _WIN32
#include "base/util.h"

#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <stdlib.h>
#include <windows.h>

#include <bcrypt.h>

#define MICROS_FROM_1601_TO_1970 11644473600000000

void mutex_init(mutex *lock)
{
    InitializeSRWLock((SRWLOCK *)lock);
}

void mutex_destroy(mutex *lock)
{
    (void)lock;
}

void mutex_lock(mutex *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void mutex_unlock(mutex *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void condition_init(condition *signal)
{
    InitializeConditionVariable((CONDITION_VARIABLE *)signal);
}

void condition_destroy(condition *signal)
{
    (void)signal;
}

void condition_wait(condition *signal, mutex *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)signal, (SRWLOCK *)lock, INFINITE, 0);
}

bool condition_wait_for(condition *signal, mutex *lock, int64_t milliseconds)
{
    DWORD wait = (DWORD)MIN(MAX(milliseconds, 0), (int64_t)INFINITE - 1);
    return SleepConditionVariableSRW((CONDITION_VARIABLE *)signal, (SRWLOCK *)lock, wait, 0);
}

void condition_signal(condition *signal)
{
    WakeConditionVariable((CONDITION_VARIABLE *)signal);
}

void condition_broadcast(condition *signal)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)signal);
}

typedef struct thread_job {
    void *(*run)(void *);
    void *argument;
} thread_job;

static unsigned __stdcall run_thread(void *argument)
{
    thread_job work = *(thread_job *)argument;
    free(argument);
    work.run(work.argument);
    return 0;
}

bool thread_start(thread *handle, void *(*run)(void *), void *argument)
{
    thread_job *work = malloc(sizeof *work);
    if (!work)
        return false;
    *work = (thread_job){run, argument};
    handle->handle = (void *)_beginthreadex(NULL, 8 * MIB, run_thread, work,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, &handle->id);
    if (!handle->handle)
        free(work);
    return handle->handle != NULL;
}

void thread_join(thread handle)
{
    WaitForSingleObject(handle.handle, INFINITE);
    CloseHandle(handle.handle);
}

void thread_detach(thread handle)
{
    CloseHandle(handle.handle);
}

thread thread_self(void)
{
    return (thread){NULL, GetCurrentThreadId()};
}

bool thread_is_self(thread handle)
{
    return handle.id == GetCurrentThreadId();
}

void run_once(once_state *once, void (*start)(void))
{
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        start();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}

int64_t os_monotonic_nanos(void)
{
    LARGE_INTEGER ticks;
    LARGE_INTEGER per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (int64_t)((int128)ticks.QuadPart * 1000000000 / per_second.QuadPart);
}

int64_t os_wall_micros(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return (int64_t)(load_u64(&now) / 10) - MICROS_FROM_1601_TO_1970;
}

int64_t os_process_id(void)
{
    return GetCurrentProcessId();
}

uint64_t os_process_space(void)
{
    return 0;
}

bool os_process_is_gone(int64_t id)
{
    (void)id;
    return false;
}

size_t os_core_count(void)
{
    DWORD_PTR allowed = 0;
    DWORD_PTR present = 0;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) && allowed != present)
        return (size_t)MAX(__builtin_popcountll(allowed), 1);
    return MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

uint64_t os_memory_size(void)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    uint64_t size = GlobalMemoryStatusEx(&memory) ? memory.ullTotalPhys : GIB;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &limits, sizeof limits,
                              NULL);
    if (limits.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY)
        size = MIN(size, limits.JobMemoryLimit);
    if (limits.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        size = MIN(size, limits.ProcessMemoryLimit);
    return size;
}

lks_status os_random(void *bytes, size_t size, lks_error *error)
{
    if (BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0)
        return FAIL(error, LKS_ERROR_IO, "the system gives no random numbers");
    return LKS_OK;
}

void os_lock_stream(FILE *stream)
{
    _lock_file(stream);
}

void os_unlock_stream(FILE *stream)
{
    _unlock_file(stream);
}

lks_status os_temporary_file(FILE **file, lks_error *error)
{
    wchar_t folder[MAX_PATH + 1];
    wchar_t path[MAX_PATH + 1];
    int flags = _O_RDWR | _O_BINARY | _O_TEMPORARY | _O_NOINHERIT;
    bool is_named =
        GetTempPathW(COUNT_OF(folder), folder) && GetTempFileNameW(folder, L"lks", 0, path);
    int descriptor = is_named ? _wopen(path, flags) : -1;
    if (descriptor < 0)
        return FAIL(error, LKS_ERROR_IO, "no file can be made in the temporary folder");
    *file = _fdopen(descriptor, "w+b");
    if (*file)
        return LKS_OK;
    _close(descriptor);
    return FAIL_MEMORY(error);
}

/* Part of a reservation cannot be released, so the aligned part alone is committed. */
void *os_map(size_t size)
{
    uint8_t *area = VirtualAlloc(NULL, size + OS_HUGE_PAGE, MEM_RESERVE, PAGE_NOACCESS);
    if (!area)
        return NULL;
    size_t lead = round_up((uintptr_t)area, OS_HUGE_PAGE) - (uintptr_t)area;
    void *pages = VirtualAlloc(area + lead, size, MEM_COMMIT, PAGE_READWRITE);
    if (!pages)
        VirtualFree(area, 0, MEM_RELEASE);
    return pages;
}

void os_unmap(void *pages, size_t size)
{
    (void)size;
    MEMORY_BASIC_INFORMATION area;
    if (VirtualQuery(pages, &area, sizeof area))
        VirtualFree(area.AllocationBase, 0, MEM_RELEASE);
}

void os_allow_huge_pages(void *pages, size_t size, bool allows)
{
    (void)pages, (void)size, (void)allows;
}

void os_populate(void *pages, size_t size)
{
    (void)pages, (void)size;
}

/* Unlocking pages that are not locked takes them out of the working set. */
void os_discard(void *pages, size_t size)
{
    VirtualAlloc(pages, size, MEM_RESET, PAGE_READWRITE);
    VirtualUnlock(pages, size);
}
#endif
