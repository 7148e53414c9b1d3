/* What differs between operating systems, besides files. */
#ifndef LKS_BASE_OS_H
#define LKS_BASE_OS_H

#include "base/error.h"

#include <stdio.h>

#ifdef _WIN32
/* The shapes of SRWLOCK, CONDITION_VARIABLE and INIT_ONCE, without all of <windows.h>. */
typedef struct mutex {
    void *state;
} mutex;
typedef struct condition {
    void *state;
} condition;
typedef struct thread {
    void *handle;
    unsigned id;
} thread;
typedef struct once_state {
    void *state;
} once_state;
#define ONCE_INIT \
    {             \
        0         \
    }
#else
#include <pthread.h>

typedef pthread_mutex_t mutex;
typedef pthread_cond_t condition;
typedef pthread_t thread;
typedef pthread_once_t once_state;
#define ONCE_INIT PTHREAD_ONCE_INIT
#endif

void mutex_init(mutex *lock);
void mutex_destroy(mutex *lock);
void mutex_lock(mutex *lock);
void mutex_unlock(mutex *lock);

void condition_init(condition *signal);
void condition_destroy(condition *signal);
void condition_wait(condition *signal, mutex *lock);
/* Returns false when the time ran out. */
bool condition_wait_for(condition *signal, mutex *lock, int64_t milliseconds);
void condition_signal(condition *signal);
void condition_broadcast(condition *signal);

/* The thread takes no signals. Returns false when the system refuses. */
bool thread_start(thread *handle, void *(*run)(void *), void *argument);
void thread_join(thread handle);
void thread_detach(thread handle); /* in place of joining it */
thread thread_self(void);
bool thread_is_self(thread handle);

/* Only the first caller runs `start`, and the others wait for it. */
void run_once(once_state *once, void (*start)(void));

int64_t os_monotonic_nanos(void);
int64_t os_wall_micros(void);
int64_t os_process_id(void);

/* A number that processes share only if they can see each other by id: those of one boot of one
 * machine or container. 0 where the system does not say. */
uint64_t os_process_space(void);

/* Whether it is certain that no process of this space has the id. */
bool os_process_is_gone(int64_t id);

/* What this process may use, container limits included. */
size_t os_core_count(void);
uint64_t os_memory_size(void);

/* Unpredictable bytes, for unique names and jitter. */
lks_status os_random(void *bytes, size_t size, lks_error *error);

/* A private file in the temporary folder, for reading and writing. It vanishes when closed. */
lks_status os_temporary_file(FILE **file, lks_error *error);

/* Keeps other threads from a stream, for the length of several calls. */
void os_lock_stream(FILE *stream);
void os_unlock_stream(FILE *stream);

/* Address space in multiples of OS_HUGE_PAGE, and aligned to it. */
enum { OS_HUGE_PAGE = 2 << 20 };
void *os_map(size_t size);
void os_unmap(void *pages, size_t size);
/* Turns huge pages on or off for a part of a mapping. */
void os_allow_huge_pages(void *pages, size_t size, bool allows);
/* Has the system supply the pages now, if it can, rather than one fault at a time. */
void os_populate(void *pages, size_t size);
/* Drops the pages' contents and memory, but keeps their addresses. */
void os_discard(void *pages, size_t size);

#endif
