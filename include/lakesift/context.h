/* A context owns threads, caches and one memory budget. Tables may share one. */
#ifndef LAKESIFT_CONTEXT_H
#define LAKESIFT_CONTEXT_H

#include "lakesift/status.h"

typedef struct lks_context lks_context;

typedef struct lks_context_options {
    size_t threads;        /* the caller's included; 0 is one per core that the process may use */
    uint64_t memory_limit; /* bytes; 0 is a quarter of the memory that the process may use */
    bool portable_kernels; /* use no CPU-specific instructions */
    void *reserved[4];
} lks_context_options;

/* Threads start when they are first needed. A context may be used from many threads. */
LKS_API lks_status lks_context_open(lks_context **context, const lks_context_options *options,
                                    lks_error *error);

/* Gives up the caller's reference. Tables and streams keep the context for as long as they live. */
LKS_API void lks_context_close(lks_context *context);

LKS_API size_t lks_context_threads(const lks_context *context);

/* The bytes now counted against the budget. A batch handed to the caller no longer counts. */
LKS_API uint64_t lks_context_memory_used(const lks_context *context);

#endif
