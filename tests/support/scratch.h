/* A temporary folder for one test. Any failure here fails the test. */
#ifndef LKS_TESTS_SCRATCH_H
#define LKS_TESTS_SCRATCH_H

#include "lakesift/store.h"

typedef struct scratch scratch;

scratch *scratch_new(void);
void scratch_free(scratch *folder); /* removes all that is in it */

/* A test whose `*state` is a scratch folder. */
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_set_up, scratch_tear_down)
int scratch_set_up(void **state);
int scratch_tear_down(void **state);

/* The full path of `name`, or of the folder for "". It is valid for as long as the folder. */
const char *scratch_path(scratch *folder, const char *name);

/* Writes or replaces a file, with the folders above it, and returns its full path. */
const char *scratch_write(scratch *folder, const char *name, const void *data, size_t size);

/* Writes or replaces an object of any store. */
void store_put(lks_store *store, const char *path, const void *data, size_t size);

#endif
