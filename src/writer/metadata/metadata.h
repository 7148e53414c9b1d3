/* All that a writer's footers say besides the types and places of the values.
 *
 * A copy should keep what other programs put there, but a query's schema has only plain types.
 * So it carries a link to its run (provenance.h), through which the writer asks the source files
 * for each column's *traits*, such as its logical type and field id. Footer keys, such as
 * pandas' and Spark's, are edited so that they stay true (footer_keys.h). */
#ifndef LKS_WRITER_METADATA_H
#define LKS_WRITER_METADATA_H

#include "writer/metadata/inherit.h"

/* A zeroed one is ready. */
typedef struct metadata_list {
    inheritance known;
    shared *latest_provenance;    /* a reference, so that one query's files are asked once */
    const arrow_layout *declared; /* for `ARROW:schema`; NULL if the schema was not Arrow's */
    uint64_t rows_given, files_ended;
    sink encoded;
    bool is_encoded, is_for_one_group;
} metadata_list;

/* Takes in what the schema says, once the writer has its plan. */
lks_status metadata_start(lks_writer *writer, lks_error *error);

/* Call these before taking the rows of a stream, and of each checked array. */
lks_status metadata_note_stream(lks_writer *writer, const arrow_layout *layout, lks_error *error);
lks_status metadata_note_array(lks_writer *writer, const arrow_layout *layout,
                               const struct ArrowArray *rows, lks_error *error);

/* Entries that came with the rows of a writer that has no Arrow schema. Those that stay true are
 * kept. Call it before the first rows. */
lks_status metadata_carry(lks_writer *writer, const metadata_entry *entries, size_t count,
                          lks_error *error);

/* An entry that the caller asks for. It is written as it is. */
lks_status metadata_set(metadata_list *list, metadata_entry entry, lks_error *error);

lks_status writer_encode_metadata(lks_writer *writer, bool has_one_group, lks_bytes *encoded,
                                  lks_error *error);
void metadata_free(metadata_list *list);

#endif
