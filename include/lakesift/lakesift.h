/* lakesift: typed queries over Parquet files, Hive folders and Delta tables. This header includes
 * all the others. Start with table.h and query.h. */
#ifndef LAKESIFT_LAKESIFT_H
#define LAKESIFT_LAKESIFT_H

#include "lakesift/arrow.h"
#include "lakesift/context.h"
#include "lakesift/query.h"
#include "lakesift/settings.h"
#include "lakesift/stats.h"
#include "lakesift/status.h"
#include "lakesift/store.h"
#include "lakesift/table.h"
#include "lakesift/value.h"

#endif
