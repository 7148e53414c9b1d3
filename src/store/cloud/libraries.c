#include "store/cloud/libraries.h"

#include "base/os.h"
#include "base/util.h"

#ifdef LKS_CLOUD_LAZY

#include <dlfcn.h>
#include <stdio.h>

struct library_functions library_functions;

typedef struct symbol {
    const char *name;
    void *slot;
} symbol;

/* `soname` is that of the library which the build found, in `folder`. That folder comes first, as a
 * run path would. */
static lks_status load(const char *folder, const char *soname, const symbol *symbols, size_t count,
                       lks_error *error)
{
    char path[1024];
    (void)snprintf(path, sizeof path, "%s/%s", folder, soname);
    void *library = dlopen(path, RTLD_LAZY);
    if (!library && !(library = dlopen(soname, RTLD_LAZY)))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "object stores need %s, which cannot be loaded; install it", soname);

    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return FAIL(error, LKS_ERROR_UNSUPPORTED, "%s is too old: it has no %s", soname,
                        symbols[i].name);
        memcpy(symbols[i].slot, (void *)&function, sizeof function);
    }
    return LKS_OK;
}

static lks_status find_functions(lks_error *error)
{
#define SYMBOL(name) {#name, (void *)&LIB(name)},
    const symbol curl[] = {CURL_FUNCTIONS(SYMBOL)};
    const symbol crypto[] = {CRYPTO_FUNCTIONS(SYMBOL)};
    const symbol expat[] = {EXPAT_FUNCTIONS(SYMBOL)};

    TRY(load(CURL_FOLDER, CURL_SONAME, curl, COUNT_OF(curl), error));
    TRY(load(CRYPTO_FOLDER, CRYPTO_SONAME, crypto, COUNT_OF(crypto), error));
    return load(EXPAT_FOLDER, EXPAT_SONAME, expat, COUNT_OF(expat), error);
}

#endif

static lks_error outcome;

static void start_libraries(void)
{
#ifdef LKS_CLOUD_LAZY
    if (find_functions(&outcome) != LKS_OK)
        return;
#endif
    CURLcode code = LIB(curl_global_init)(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        error_format(&outcome, LKS_ERROR_IO, "libcurl did not start: %s",
                     LIB(curl_easy_strerror)(code));
}

lks_status libraries_load(lks_error *error)
{
    static once_state once = ONCE_INIT;
    run_once(&once, start_libraries);
    return outcome.status == LKS_OK ? LKS_OK : error_copy(error, &outcome);
}
