/* A wheel brings the libraries that are loaded on first use, such as libcurl. The extension is
 * linked so that its calls of dlopen come here, which looks among those first. scripts/wheel puts
 * them there. */
#ifdef __linux__

#include <stdio.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names
void *__real_dlopen(const char *path, int flags);

void *__wrap_dlopen(const char *path, int flags)
{
    const char *slash = strrchr(path, '/');
    char bundled[256];
    (void)snprintf(bundled, sizeof bundled, "$ORIGIN/bundled/load-%s", slash ? slash + 1 : path);
    void *library = __real_dlopen(bundled, flags);
    return library ? library : __real_dlopen(path, flags);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

#endif
