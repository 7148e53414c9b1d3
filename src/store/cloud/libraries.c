#include "store/cloud/libraries.h"

#include "base/os.h"
#include "base/util.h"

#ifdef LKS_CLOUD_LAZY

#include <dlfcn.h>
#include <stdio.h>

#ifdef __APPLE__
#define LIBRARY_FILE(stem, version) stem "." version ".dylib"
#else
#define LIBRARY_FILE(stem, version) stem ".so." version
#endif

struct library_functions library_functions;

typedef struct symbol {
    const char *name;
    void *slot;
} symbol;

/* The functions that we call are the same in each of `files`, which ends with NULL. The folder that
 * the build found them in comes first, as a run path would. */
static lks_status load(const char *folder, const char *const *files, const symbol *symbols,
                       size_t count, lks_error *error)
{
    void *library = NULL;
    for (const char *const *file = files; *file && !library; file++) {
        char path[1024];
        (void)snprintf(path, sizeof path, "%s/%s", folder, *file);
        library = dlopen(path, RTLD_LAZY);
        if (!library)
            library = dlopen(*file, RTLD_LAZY);
    }
    if (!library)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "object stores need %s, which cannot be loaded; install it", files[0]);

    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return FAIL(error, LKS_ERROR_UNSUPPORTED, "%s is too old: it has no %s", files[0],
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
    const char *curl_files[] = {LIBRARY_FILE("libcurl", "4"), LIBRARY_FILE("libcurl-gnutls", "4"),
                                NULL};
    const char *crypto_files[] = {LIBRARY_FILE("libcrypto", "3"), LIBRARY_FILE("libcrypto", "4"),
                                  LIBRARY_FILE("libcrypto", "1.1"), NULL};
    const char *expat_files[] = {LIBRARY_FILE("libexpat", "1"), NULL};

    TRY(load(CURL_FOLDER, curl_files, curl, COUNT_OF(curl), error));
    TRY(load(CRYPTO_FOLDER, crypto_files, crypto, COUNT_OF(crypto), error));
    return load(EXPAT_FOLDER, expat_files, expat, COUNT_OF(expat), error);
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
