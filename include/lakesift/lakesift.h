/* lakesift: typed queries over Parquet files, Hive folders, Delta and Iceberg. This header includes
 * all the others. Start with table.h and query.h. */
#ifndef LAKESIFT_LAKESIFT_H
#define LAKESIFT_LAKESIFT_H

#include "lakesift/arrow.h"
#include "lakesift/catalog.h"
#include "lakesift/context.h"
#include "lakesift/dataset.h"
#include "lakesift/delta.h"
#include "lakesift/field.h"
#include "lakesift/filter.h"
#include "lakesift/index.h"
#include "lakesift/inspect.h"
#include "lakesift/macros.h"
#include "lakesift/mapping.h"
#include "lakesift/query.h"
#include "lakesift/record.h"
#include "lakesift/registry.h"
#include "lakesift/remote.h"
#include "lakesift/row_writer.h"
#include "lakesift/settings.h"
#include "lakesift/split.h"
#include "lakesift/stats.h"
#include "lakesift/status.h"
#include "lakesift/store.h"
#include "lakesift/table.h"
#include "lakesift/text.h"
#include "lakesift/typed_filter.h"
#include "lakesift/types.h"
#include "lakesift/upkeep.h"
#include "lakesift/value.h"
#include "lakesift/write.h"

#endif
