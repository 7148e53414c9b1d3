#include "operator/words.h"

ALWAYS_INLINE void load_typed(type_id storage, uint64_t *restrict words, const void *data,
                              size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = word_at(storage, data, first + i);
}

void words_load(uint64_t *words, const vector *values, size_t first, size_t count)
{
    type_id storage = storage_type(values->field->type);
    SPECIALISE_BY_TYPE(storage, load_typed, words, values->values.data, first, count);
}

value word_to_value(type_id type, uint64_t word)
{
    if (type == TYPE_UINT64)
        return (value){.kind = VALUE_INTEGER, .integer = word};
    if (!type_is_float(type))
        return (value){.kind = VALUE_INTEGER, .integer = (int64_t)(word ^ SIGN_BIT)};
    value result = {.kind = VALUE_REAL, .real = NAN};
    if (word != UINT64_MAX)
        store_u64(&result.real, word & SIGN_BIT ? word ^ SIGN_BIT : ~word);
    return result;
}
