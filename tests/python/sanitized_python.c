/* Python with the sanitizers' runtime in it, which a sanitized extension module needs. Preloading
 * the runtime would reach every server and compiler that a test starts; this reaches only Python.
 */
#include <Python.h>

const char *__asan_default_options(void)
{
    return "detect_leaks=0"; /* Python does not free all that it has at exit */
}

int main(int count, char **arguments)
{
    return Py_BytesMain(count, arguments);
}
