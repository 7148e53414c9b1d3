/* A store holds named objects: local files, memory buffers, object storage, or the caller's own.
 * Paths are UTF-8, with `/` between their parts. Every operation may be called from many threads.
 * An operation's message gives the cause alone: the library adds the path. */
#ifndef LAKESIFT_STORE_H
#define LAKESIFT_STORE_H

#include "lakesift/status.h"

typedef struct lks_store lks_store;

enum { LKS_TOKEN_SIZE = 96 };

typedef struct lks_object_info {
    uint64_t size;
    int64_t modified_micros; /* since 1970, UTC */
    bool is_folder;
    char version[LKS_TOKEN_SIZE]; /* text that differs whenever the content does */
    uint64_t reserved[2]; /* not checked: read only from a store whose operations say it is set */
} lks_object_info;

/* `name` is relative to the listed folder. A status other than LKS_OK ends the listing with it. */
typedef lks_status (*lks_list_callback)(void *argument, const char *name,
                                        const lks_object_info *info, lks_error *error);

typedef struct lks_list_request {
    const char *folder;
    const char
        *start_after; /* optional hint: names up to this one, in byte order, may be omitted */
    bool recursive;   /* every object below `folder` and no folders; asked of remote stores only */
    lks_list_callback on_entry; /* called in any order, by one thread at a time */
    void *argument;
    void *reserved[4];
} lks_list_request;

typedef struct lks_range {
    uint64_t offset;
    size_t size;
    void *into;
} lks_range;

/* A batch of ranges of one object. The store fills them all, in any order, and then calls `done`
 * exactly once, from any thread, before or after `read` returns. A range that cannot be filled
 * whole is a failure. */
typedef struct lks_read_request {
    const lks_range *ranges;
    size_t range_count;
    lks_error *error;
    void (*done)(struct lks_read_request *request, lks_status status);
    void *store_data; /* the store's to use until it calls `done` */
    void *reserved[4];
} lks_read_request;

typedef struct lks_store_operations {
    /* Describes an object or folder, or returns LKS_ERROR_NOT_FOUND. */
    lks_status (*stat)(void *self, const char *path, lks_object_info *info, lks_error *error);
    lks_status (*list)(void *self, const lks_list_request *request, lks_error *error);

    /* Pins one version of an object: a read that would see another fails with LKS_ERROR_CHANGED.
     * On entry `info` holds what is already known, or zeros, which a remote store may trust to
     * save a request. On return it describes the pinned version. */
    lks_status (*open)(void *self, const char *path, lks_object_info *info, void **object,
                       lks_error *error);
    void (*read)(void *self, void *object, lks_read_request *request);
    /* Optional. Hurries a request to its `done`, which may already have been called. */
    void (*cancel)(void *self, lks_read_request *request);
    void (*close)(void *self, void *object);

    /* Optional, all five together. An upload is invisible until `publish` makes it appear whole
     * and durable. Without `replace`, an existing object gives LKS_ERROR_EXISTS. `publish`,
     * whatever it returns, and `discard` each end the upload. */
    lks_status (*create)(void *self, const char *path, void **upload, lks_error *error);
    lks_status (*append)(void *self, void *upload, const void *data, size_t size, lks_error *error);
    lks_status (*publish)(void *self, void *upload, bool replace, lks_error *error);
    void (*discard)(void *self, void *upload);
    lks_status (*remove)(void *self, const char *path, lks_error *error);

    void (*destroy)(void *self); /* optional */

    /* Requests are slow and bytes are cheap: merge nearby ranges and keep many in flight. */
    bool is_remote;
    void *reserved[4];
} lks_store_operations;

/* Wraps the caller's implementation. `operations` is copied. On failure `self` is destroyed. */
LKS_API lks_status lks_store_open(lks_store **store, const lks_store_operations *operations,
                                  void *self, lks_error *error);

/* The local file system. */
LKS_API lks_status lks_store_open_local(lks_store **store, lks_error *error);

/* An empty store in memory, which can be written to. */
LKS_API lks_status lks_store_open_memory(lks_store **store, lks_error *error);

/* Puts an object into a memory store without copying it. `release`, if any, is called with
 * `argument` once the bytes are no longer needed, also when this call fails. */
LKS_API lks_status lks_memory_store_put(lks_store *store, const char *path, const void *data,
                                        size_t size, void (*release)(void *), void *argument,
                                        lks_error *error);

/* Borrows an object's bytes from a memory store, until it is replaced or removed. */
LKS_API lks_status lks_memory_store_get(lks_store *store, const char *path, const void **data,
                                        size_t *size, lks_error *error);

/* A store's implementation, for writing one that wraps it. */
LKS_API const lks_store_operations *lks_store_implementation(const lks_store *store, void **self);

/* Gives up the caller's reference. Tables keep their store for as long as they live. */
LKS_API void lks_store_close(lks_store *store);

#endif
