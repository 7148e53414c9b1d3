/* Changing a journal. A new generation is made by publishing one entry, which only one write can
 * do. Settling then removes what it replaced; any writer may do that, and several at once. */
#ifndef LKS_TABLE_HIVE_GENERATION_H
#define LKS_TABLE_HIVE_GENERATION_H

#include "table/file_walk.h"
#include "table/hive/journal.h"

/* Publishes an empty entry. One that is there already is no failure. */
lks_status journal_put(const journal_place *place, const char *name, lks_error *error);
lks_status journal_remove(const journal_place *place, const char *name, lks_error *error);

typedef struct generation {
    const char *winner; /* the name of the write's pending entry, or "" */
    const field *keys;  /* a struct, or NULL */
    path_list replaced; /* files, and entries of the journal, from the table's folder */
} generation;

/* Offers `next` as the generation after that of `base`, which must be settled. Load the journal to
 * learn whose it is, whatever this returns. */
lks_status generation_offer(const journal_place *place, const journal *base, const generation *next,
                            lks_error *error);

/* Does nothing to a journal that is settled, but tidy it. */
lks_status generation_settle(const journal_place *place, const journal *self, lks_error *error);

#endif
