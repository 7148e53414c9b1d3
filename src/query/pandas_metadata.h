/* What pandas stored about the columns of a query's result. */
#ifndef LKS_QUERY_PANDAS_METADATA_H
#define LKS_QUERY_PANDAS_METADATA_H

#include "query/run.h"

/* As lks_stream_pandas_metadata, for a planned run. */
lks_status pandas_metadata_of_run(query_run *run, char **text, lks_error *error);

#endif
