#include "base/os.h"

#ifndef _WIN32
#include "base/control_group.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { NANOS_PER_SECOND = 1000000000 };

void mutex_init(mutex *lock)
{
    pthread_mutex_init(lock, NULL);
}

void mutex_destroy(mutex *lock)
{
    pthread_mutex_destroy(lock);
}

/* Locks here are held for far less time than it takes to sleep and wake. */
void mutex_lock(mutex *lock)
{
    for (int attempt = 0; attempt < 100; attempt++) {
        if (pthread_mutex_trylock(lock) == 0)
            return;
    }
    pthread_mutex_lock(lock);
}

void mutex_unlock(mutex *lock)
{
    pthread_mutex_unlock(lock);
}

void condition_init(condition *signal)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(signal, &attributes);
    pthread_condattr_destroy(&attributes);
}

void condition_destroy(condition *signal)
{
    pthread_cond_destroy(signal);
}

void condition_wait(condition *signal, mutex *lock)
{
    pthread_cond_wait(signal, lock);
}

bool condition_wait_for(condition *signal, mutex *lock, int64_t milliseconds)
{
    int64_t nanos = os_monotonic_nanos() + milliseconds * 1000000;
    struct timespec until = {nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND};
    return pthread_cond_timedwait(signal, lock, &until) != ETIMEDOUT;
}

void condition_signal(condition *signal)
{
    pthread_cond_signal(signal);
}

void condition_broadcast(condition *signal)
{
    pthread_cond_broadcast(signal);
}

bool thread_start(thread *handle, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(handle, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void thread_join(thread handle)
{
    pthread_join(handle, NULL);
}

void thread_detach(thread handle)
{
    pthread_detach(handle);
}

thread thread_self(void)
{
    return pthread_self();
}

bool thread_is_self(thread handle)
{
    return pthread_equal(handle, pthread_self());
}

void run_once(once_state *once, void (*start)(void))
{
    pthread_once(once, start);
}

static int64_t clock_nanos(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NANOS_PER_SECOND + now.tv_nsec;
}

int64_t os_monotonic_nanos(void)
{
    return clock_nanos(CLOCK_MONOTONIC);
}

int64_t os_wall_micros(void)
{
    return clock_nanos(CLOCK_REALTIME) / 1000;
}

int64_t os_process_id(void)
{
    return getpid();
}

/* The first line of a small file, or an empty string. */
static void read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    if (file)
        (void)fclose(file);
}

uint64_t os_process_space(void)
{
    struct {
        char boot[64], processes[64], host[256];
    } names = {0};
    read_line("/proc/sys/kernel/random/boot_id", names.boot, sizeof names.boot);
    bool is_known = names.boot[0] &&
                    readlink("/proc/self/ns/pid", names.processes, sizeof names.processes) > 0 &&
                    gethostname(names.host, sizeof names.host) == 0;
    return is_known ? XXH3_64bits(&names, sizeof names) : 0;
}

bool os_process_is_gone(int64_t id)
{
    return id > 0 && id <= INT_MAX && kill((pid_t)id, 0) != 0 && errno == ESRCH;
}

size_t os_core_count(void)
{
    cpu_set_t cores;
    long count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                                 : sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t quota = control_group_cores("");
    return MIN((uint64_t)MAX(count, 1), quota);
}

uint64_t os_memory_size(void)
{
    uint64_t size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = control_group_memory("");
    return MIN(size, limit);
}

lks_status os_random(void *bytes, size_t size, lks_error *error)
{
    if (getentropy(bytes, size) != 0)
        return FAIL(error, LKS_ERROR_IO, "the system gives no random numbers");
    return LKS_OK;
}

void os_lock_stream(FILE *stream)
{
    flockfile(stream);
}

void os_unlock_stream(FILE *stream)
{
    funlockfile(stream);
}

lks_status os_temporary_file(FILE **file, lks_error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/lakesift-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, LKS_ERROR_IO, "%s: no temporary file can be made there: %m", folder);
    (void)unlink(path);
    *file = fdopen(descriptor, "w+b");
    if (*file)
        return LKS_OK;
    close(descriptor);
    return FAIL_MEMORY(error);
}

void *os_map(size_t size)
{
    uint8_t *area =
        mmap(NULL, size + OS_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t lead = round_up((uintptr_t)area, OS_HUGE_PAGE) - (uintptr_t)area;
    if (lead > 0)
        munmap(area, lead);
    munmap(area + lead + size, OS_HUGE_PAGE - lead);
    return area + lead;
}

void os_unmap(void *pages, size_t size)
{
    munmap(pages, size);
}

void os_allow_huge_pages(void *pages, size_t size, bool allows)
{
    madvise(pages, size, allows ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void os_populate(void *pages, size_t size)
{
    enum { POPULATE_WRITE = 23 }; /* from Linux 5.14; older headers lack the name */
    madvise(pages, size, POPULATE_WRITE);
}

void os_discard(void *pages, size_t size)
{
    madvise(pages, size, MADV_DONTNEED);
}
#endif
