#include "parquet/thrift_shape.h"

enum { STEP = 16, FREE_MISSES = 2 };

/* Walks a value that is known to be whole, and clears the mask's bits that are mere content. */
static void mark_content(thrift *in, thrift_type type, thrift_shape *shape)
{
    const uint8_t *start = in->at;
    thrift_type element;
    if (type == THRIFT_STRUCT) {
        for (thrift_field member = {0}; thrift_next_field(in, &member);)
            mark_content(in, member.type, shape);
    } else if (type == THRIFT_LIST && (*start & 15) > THRIFT_FALSE) {
        for (size_t left = thrift_list(in, type, &element); left > 0; left--)
            mark_content(in, element, shape);
    } else if (type == THRIFT_BINARY) {
        lks_bytes content = thrift_binary(in, type);
        memset(shape->mask + (content.data - shape->model), 0, content.size);
    } else {
        thrift_skip(in, type);
        for (; type >= THRIFT_I16 && type <= THRIFT_I64 && start < in->at; start++)
            shape->mask[start - shape->model] = 0x80;
    }
}

static bool has_shape(const uint8_t *bytes, const thrift_shape *shape)
{
    typedef uint64_t pair __attribute__((vector_size(STEP), aligned(1)));
    pair differences = {0};
    for (size_t i = 0; i < shape->size; i += STEP)
        differences |= (*(const pair *)(bytes + i) ^ *(const pair *)(shape->model + i)) &
                       *(const pair *)(shape->mask + i);
    return (differences[0] | differences[1]) == 0;
}

void thrift_skip_shaped(thrift *in, thrift_shape *shape)
{
    const uint8_t *start = in->at;
    if (shape->model && shape->size <= (size_t)(in->end - start) && has_shape(start, shape)) {
        in->at += shape->size;
        shape->credit++;
        return;
    }
    thrift_skip(in, THRIFT_STRUCT);
    size_t size = (size_t)(in->at - start);
    shape->credit -= 3;
    if (in->failed || size > LARGEST_SHAPE || shape->credit < -3 * FREE_MISSES)
        return;
    shape->model = start;
    shape->size = (uint32_t)size;
    memset(shape->mask, 0, sizeof shape->mask);
    memset(shape->mask, 0xff, size);
    thrift again = {start, in->at, false};
    mark_content(&again, THRIFT_STRUCT, shape);
    if (again.failed || again.at != in->at)
        shape->model = NULL;
}
