/* Writing an object: in one request if it is small, otherwise in parts that are sent while the next
 * is filled, and that become an object only when they are committed. upload.c sends the parts, and
 * publish.c makes the object appear. */
#ifndef LKS_STORE_CLOUD_UPLOAD_H
#define LKS_STORE_CLOUD_UPLOAD_H

#include "store/cloud/session.h"

enum { PARTS_IN_FLIGHT = 4 };

typedef struct upload_part {
    call work;
    part_bytes bytes;
    size_t number; /* 0 unless in flight */
} upload_part;

typedef struct upload {
    session *remote;
    const endpoint *place;
    const service *kind;
    const char *path;
    upload_plan plan;
    call_group group;
    upload_part parts[PARTS_IN_FLIGHT + 1]; /* a ring, of which one is being filled */
    lks_error failure;                      /* after which the bytes have a gap */
    arena memory;

    /* The parts sent so far, in a temporary file, for a service that may ask for them again. */
    part_bytes copy;
    bool lacks_copy, is_repeating;
} upload;

/* Whether the service takes one part at a time, and the last of them commits. */
static inline bool upload_is_resumable(const upload *self)
{
    return !self->kind->ask_commit;
}

/* A PUT of the object. With `creates`, it has the headers that an object is made with. */
call upload_new_call(const upload *self, bool creates);

/* Not to be interrupted, or we might not learn an upload's id, or whether it was published. Frees
 * the reply's text. */
lks_status upload_run(const upload *self, call *work, lks_error *error);

/* Makes the part being filled the body of `work`, and gives its checksum, or NULL. */
lks_status upload_attach_part(upload *self, call *work, const char **sum, lks_error *error);

/* Sends the part being filled, and waits for all. */
lks_status upload_send_last_part(upload *self, lks_error *error);

/* For a resumable upload: waits for all parts, and makes the call that sends the last. */
lks_status upload_prepare_last_part(upload *self, call *work, lks_error *error);

/* Gives up the parts that the service holds. */
void upload_abort(upload *self);

/* After an abort, adds the bytes of all the parts again. They must be in `copy`. */
lks_status upload_start_again(upload *self, lks_error *error);

#endif
