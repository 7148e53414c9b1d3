/* What reading and writing a block have in common. */
#include "record/binding.h"

#include "column/cast.h"

lks_status binding_cast(const binding *bound, const kernels *tier, const field *from_type,
                        const void *from, const field *to_type, void *to, size_t count,
                        lks_error *error)
{
    vector source = {.field = from_type, .kernels = tier, .length = count};
    source.values = (buffer){.data = (uint8_t *)from, .capacity = count * field_width(from_type)};
    vector target = {.field = to_type, .kernels = tier};
    target.values = (buffer){.data = to, .capacity = count * field_width(to_type)};
    return error_prefix(error, vector_append_cast(&target, &source, error), "%s", bound->label);
}

typedef struct converter_call {
    lks_conversion call;
    region *memory;
} converter_call;

void *lks_conversion_allocate(lks_conversion *call, size_t size)
{
    return call ? region_take(CONTAINER_OF(call, converter_call, call)->memory, 1, size) : NULL;
}

lks_status binding_convert(const binding *bound, const void *from, void *to, size_t count,
                           region *memory, lks_error *error)
{
    lks_error cause;
    cause.message[0] = '\0';
    converter_call running = {bound->call, memory};
    running.call.error = &cause;
    lks_status status = count > 0 ? bound->convert(from, to, count, &running.call) : LKS_OK;
    if (status == LKS_OK)
        return LKS_OK;
    return FAIL(error, status, "%s: %s", bound->label,
                cause.message[0] ? cause.message : "the converter failed");
}

ALWAYS_INLINE void copy_each(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                             size_t size, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

void copy_strided(void *to, size_t to_stride, const void *from, size_t from_stride, size_t size,
                  size_t count)
{
    if (to_stride == size && from_stride == size)
        memcpy(to, from, size * count);
    else if (size == 8)
        copy_each(to, to_stride, from, from_stride, 8, count);
    else if (size == 4)
        copy_each(to, to_stride, from, from_stride, 4, count);
    else if (size == 16)
        copy_each(to, to_stride, from, from_stride, 16, count);
    else if (size == 2)
        copy_each(to, to_stride, from, from_stride, 2, count);
    else if (size == 1)
        copy_each(to, to_stride, from, from_stride, 1, count);
    else
        copy_each(to, to_stride, from, from_stride, size, count);
}
