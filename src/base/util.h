/* Small arithmetic and unaligned little-endian access. */
#ifndef LKS_BASE_UTIL_H
#define LKS_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "lakesift needs a 64-bit little-endian target"
#endif

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For one body that its callers specialise with constant arguments. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Each yields true when the exact result does not fit `*result`. */
#define ADD_OVERFLOWS(a, b, result) __builtin_add_overflow((a), (b), (result))
#define SUB_OVERFLOWS(a, b, result) __builtin_sub_overflow((a), (b), (result))
#define MUL_OVERFLOWS(a, b, result) __builtin_mul_overflow((a), (b), (result))

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CHECKS_ADDRESSES 1
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define CHECKS_ADDRESSES 1
#endif
#ifndef CHECKS_ADDRESSES
#define CHECKS_ADDRESSES 0
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

static inline size_t divide_up(size_t amount, size_t unit)
{
    return amount / unit + (amount % unit != 0);
}

static inline size_t round_up(size_t amount, size_t unit)
{
    return divide_up(amount, unit) * unit;
}

/* The bits needed to hold every number up to `largest`. */
static inline unsigned bits_needed(uint64_t largest)
{
    return largest ? 64 - (unsigned)__builtin_clzll(largest) : 0;
}

static inline uint32_t load_u32(const void *from)
{
    uint32_t result;
    memcpy(&result, from, sizeof result);
    return result;
}

static inline uint64_t load_u64(const void *from)
{
    uint64_t result;
    memcpy(&result, from, sizeof result);
    return result;
}

static inline void store_u32(void *to, uint32_t number)
{
    memcpy(to, &number, sizeof number);
}

static inline void store_u64(void *to, uint64_t number)
{
    memcpy(to, &number, sizeof number);
}

#endif
