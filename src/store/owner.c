#include "store/owner.h"

#include "base/os.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SPACE_DIGITS = 16 };

lks_status owner_id_new(owner_id *id, lks_error *error)
{
    uint64_t unique;
    TRY(os_random(&unique, sizeof unique, error));
    (void)snprintf(id->text, sizeof id->text, "%016" PRIx64 "%016" PRIx64 "%08" PRIx32, unique,
                   os_process_space(), (uint32_t)os_process_id());
    return LKS_OK;
}

bool owner_is_gone(const char *id)
{
    char digits[SPACE_DIGITS + 1] = {0};
    memcpy(digits, id + OWNER_RANDOM_DIGITS, SPACE_DIGITS);
    uint64_t space = strtoull(digits, NULL, 16);
    return space != 0 && space == os_process_space() &&
           os_process_is_gone(strtoll(id + OWNER_RANDOM_DIGITS + SPACE_DIGITS, NULL, 16));
}

bool owner_has_left(const char *id, int64_t modified_micros)
{
    /* A caller's store may give no times. */
    return strspn(id, "0123456789abcdef") != OWNER_ID_DIGITS ||
           (modified_micros > 0 && os_wall_micros() - modified_micros > OWNER_PATIENCE_MICROS) ||
           owner_is_gone(id);
}
