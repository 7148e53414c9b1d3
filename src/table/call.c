#include "table/call.h"

static bool report_progress(void *argument, const lks_stats *unused)
{
    (void)unused;
    table_call *call = argument;
    lks_stats all;
    monitor_read(&call->inner, &all);
    return call->listener.on_progress(
        call->listener.argument,
        &(lks_stats){.requests = all.requests, .bytes_read = all.bytes_read});
}

monitor *table_call_begin(table_call *call, const lks_table *table,
                          const lks_inspect_options *listener)
{
    call->table = table;
    call->listener = listener ? *listener
                              : (lks_inspect_options){.on_progress = table->options.on_progress,
                                                      .argument = table->options.progress_argument};
    monitor_init(&call->outer);
    monitor_init(&call->inner);
    call->outer.on_progress = call->listener.on_progress ? report_progress : NULL;
    call->outer.progress_argument = call;
    call->inner.outer = &call->outer;
    return call->listener.on_progress || call->listener.on_warning ? &call->inner : NULL;
}

lks_status table_call_end(table_call *call, lks_status status, lks_error *error)
{
    if (call->outer.stopped)
        status = FAIL(error, LKS_ERROR_CANCELLED, "%s: reading the table was cancelled",
                      call->table->uri);
    if (status == LKS_OK)
        monitor_tell_warnings(&call->inner, call->listener.on_warning, call->listener.argument);
    monitor_destroy(&call->inner);
    monitor_destroy(&call->outer);
    return status;
}
