/* A stream is its size, then elements: a tag byte and a literal, or a tag and the distance back to
 * bytes that are repeated. Each element's place follows from the tag before it, and that chain of
 * dependent loads is the cost. So vector instructions first work out, for every byte of a window,
 * how long the element would be if the byte were a tag, which leaves one load in each link.
 *
 * Most elements then take one move of a fixed size, with no branch on their kind. Long ones, those
 * that overlap their source, and damaged ones go to take_any. */
#include "kernel/snappy.h"

#include "kernel/byte_table.h"

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };
enum { MOVE = 32, LONGEST_COPY = 64, LONGEST_IN_TAG = 60, WINDOW = 1024 };

#define KIND(tag) ((tag) % 4)
#define LENGTH(tag) (KIND(tag) == NEAR_COPY ? (tag) / 4 % 8 + 4 : (tag) / 4 + 1)
#define DISTANCE_MASK(tag) (KIND(tag) == FAR_COPY ? UINT32_MAX : (1U << 8 * KIND(tag)) - 1)
#define DISTANCE_IN_TAG(tag) (KIND(tag) == NEAR_COPY ? (tag) / 32 * 256 : 0)
#define LEAST_DISTANCE(tag)                                 \
    (LENGTH(tag) > MOVE || KIND(tag) == FAR_COPY ? SIZE_MAX \
     : KIND(tag) == LITERAL                      ? 0        \
                                                 : LENGTH(tag))

static const struct {
    uint32_t distance_mask[256], distance_in_tag[256];
    size_t least_distance[256]; /* at which one move does it */
    size_t length[256];
} by_tag = {{EACH_BYTE(DISTANCE_MASK)},
            {EACH_BYTE(DISTANCE_IN_TAG)},
            {EACH_BYTE(LEAST_DISTANCE)},
            {EACH_BYTE(LENGTH)}};

typedef struct stream {
    const uint8_t *in, *in_end;
    uint8_t *out;
    size_t made, size;
} stream;

/* 0 for a literal. */
ALWAYS_INLINE size_t distance_of(const uint8_t *element)
{
    return (load_u32(element + 1) & by_tag.distance_mask[*element]) +
           by_tag.distance_in_tag[*element];
}

/* Without a branch, which text would mispredict. Compilers for x86 cannot be talked out of one. */
ALWAYS_INLINE const uint8_t *choose(size_t distance, const uint8_t *copied, const uint8_t *literal)
{
#ifdef __x86_64__
    __asm__("test %1, %1; cmovz %2, %0" : "+r"(copied) : "r"(distance), "r"(literal) : "cc");
    return copied;
#else
    return distance ? copied : literal;
#endif
}

/* The two may overlap. */
ALWAYS_INLINE void move(uint8_t *to, const uint8_t *from)
{
    typedef uint8_t block __attribute__((vector_size(MOVE), aligned(1), may_alias));
    block bytes = *(const block *)from;
    *(block *)to = bytes;
}

/* Fills LONGEST_COPY bytes, whatever the length: a loop that stopped sooner would be mispredicted.
 */
ALWAYS_INLINE void repeat(uint8_t *out, size_t distance)
{
    const uint8_t *from = out - distance;
    if (distance <= sizeof(uint64_t)) {
        static const uint8_t strides[] = {0, 8, 8, 6, 8, 5, 6, 7, 8};
        uint64_t pattern = load_u64(from) & UINT64_MAX >> (64 - 8 * distance);
        for (size_t bits = 8 * distance; bits < 64; bits *= 2)
            pattern |= pattern << bits;
        for (size_t i = 0; i < LONGEST_COPY; i += strides[distance])
            store_u64(out + i, pattern);
    } else if (distance < MOVE) {
        uint8_t pattern[MOVE];
        move(pattern, from);
        for (size_t i = 0; i < LONGEST_COPY; i += distance)
            move(out + i, pattern);
    } else {
        move(out, from);
        move(out + MOVE, from + MOVE);
    }
}

/* Takes the next element, unless it is damaged. */
ALWAYS_INLINE bool take_any(stream *at)
{
    size_t kind = KIND(*at->in);
    size_t length = by_tag.length[*at->in];
    uint8_t *to = at->out + at->made;
    if (at->made >= at->size)
        return false;
    if (kind != LITERAL) {
        size_t distance = distance_of(at->in);
        if (distance == 0 || distance > at->made)
            return false;
        repeat(to, distance);
        at->in += kind == FAR_COPY ? 5 : kind + 1;
    } else if (length <= LONGEST_IN_TAG) {
        memcpy(to, at->in + 1, LONGEST_COPY);
        at->in += 1 + length;
    } else {
        size_t length_size = length - LONGEST_IN_TAG;
        length = (load_u32(at->in + 1) & low_bits((unsigned)(8 * length_size))) + 1;
        at->in += 1 + length_size;
        if ((ptrdiff_t)length > at->in_end - at->in || length > at->size - at->made)
            return false;
        memcpy(to, at->in, length);
        at->in += length;
    }
    at->made += length;
    return true;
}

/* next[i] is where the element after one at window[i] starts, unless that is a far copy or a long
 * literal. */
ALWAYS_INLINE void link_window(uint16_t *restrict next, const uint8_t *window, size_t size)
{
    for (size_t first = 0; first < size; first += 64) {
        for (uint16_t i = 0; i < 64; i++) {
            uint8_t tag = window[first + i];
            uint8_t more = KIND(tag) == LITERAL ? (uint8_t)(tag / 4 + 1) : (uint8_t)KIND(tag);
            next[first + i] = (uint16_t)((uint16_t)first + 1 + i + more);
        }
    }
}

/* Takes the elements from window[i] on that need one move, and returns where they end. */
ALWAYS_INLINE size_t take_short(stream *at, const uint8_t *window, size_t size,
                                const uint16_t *next, size_t i)
{
    do {
        size_t tag = window[i];
        size_t distance = distance_of(window + i);
        ptrdiff_t source = (ptrdiff_t)(at->made - distance);
        if (UNLIKELY(distance < by_tag.least_distance[tag]) || UNLIKELY(source < 0) ||
            UNLIKELY(at->made >= at->size))
            break;
        move(at->out + at->made, choose(distance, at->out + source, window + i + 1));
        at->made += by_tag.length[tag];
        i = next[i];
    } while (LIKELY(i < size));
    return i;
}

/* A short element may run past either end, into the slack. Nothing is taken after that. */
ALWAYS_INLINE bool decode(stream at)
{
    uint16_t next[WINDOW];
    while (at.in < at.in_end) {
        const uint8_t *window = at.in;
        size_t size = (size_t)MIN(at.in_end - window, WINDOW);
        if (KIND(*window) == LITERAL && by_tag.length[*window] > LONGEST_IN_TAG)
            size = 1; /* data that does not compress has nothing else */
        link_window(next, window, size);
        while (at.in < window + size) {
            at.in = window + take_short(&at, window, size, next, (size_t)(at.in - window));
            if (at.in < window + size && !take_any(&at))
                return false;
        }
    }
    return at.in == at.in_end && at.made == at.size;
}

#ifdef __x86_64__
TARGET_AVX2 static bool decode_avx2(stream whole)
{
    return decode(whole);
}
#endif

bool snappy_decode(cpu_tier tier, const uint8_t *stored, size_t stored_size, uint8_t *out,
                   size_t size)
{
    stream whole = {stored, stored + stored_size, out, 0, size};
    uint64_t stated = 0;
    for (unsigned shift = 0; shift == 0 || whole.in[-1] >= 0x80; shift += 7) {
        if (whole.in == whole.in_end || shift > 28)
            return false;
        stated |= (uint64_t)(*whole.in++ & 0x7f) << shift;
    }
#ifdef __x86_64__
    if (tier_has_avx2(tier))
        return stated == size && decode_avx2(whole);
#endif
    (void)tier;
    return stated == size && decode(whole);
}
