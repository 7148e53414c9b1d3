/* A store that wraps another, notes each call, and can fail one. It is thread-safe. */
#ifndef LKS_TESTS_COUNTING_STORE_H
#define LKS_TESTS_COUNTING_STORE_H

#include "lakesift/store.h"

typedef enum {
    CALL_STAT,
    CALL_LIST,
    CALL_OPEN,
    CALL_READ, /* one for each range */
    CALL_CREATE,
    CALL_APPEND,
    CALL_PUBLISH,
    CALL_REMOVE
} store_call;

/* Takes a reference of its own to `inner`, or uses the local file system for NULL. With `is_remote`
 * the library treats it as object storage, and `inner` must be a memory store. Close the result
 * with lks_store_close. */
lks_store *counting_store_new(lks_store *inner, bool is_remote);

/* Calls so far, and bytes read so far, on paths that contain `words`; "" is all paths. */
size_t counted_calls(lks_store *store, store_call call, const char *words);
uint64_t counted_bytes(lks_store *store, const char *words);

/* Whether any byte of that range was read from a path that contains `words`. */
bool counted_read_touches(lks_store *store, const char *words, uint64_t offset, uint64_t size);

/* Objects and uploads that have not been closed. */
size_t counted_open_now(lks_store *store);

/* Forgets the calls so far, and any failure to come. */
void counting_store_reset(lks_store *store);

/* Makes the `nth` call from now, of any kind and counting from 1, fail with `status` and the
 * message "injected failure". The second function says whether that call has come. */
void counting_store_fail(lks_store *store, size_t nth, lks_status status);
bool counting_store_has_failed(lks_store *store);

#endif
