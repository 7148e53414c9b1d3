/* A store that takes one file, and passes its bytes to standard output as they come. */
#ifndef LKS_CLI_PIPE_STORE_H
#define LKS_CLI_PIPE_STORE_H

#include "common.h"

/* lks_write to standard output. It is wrong usage if that is a terminal, or if the options ask for
 * more than one file. After a failure the output has no footer, so no reader takes it for whole. */
lks_status write_to_pipe(struct ArrowArrayStream *rows, const lks_write_options *options,
                         lks_write_stats *written, lks_error *error);

#endif
