#include "table/delta/write/head.h"

#include "expr/function/json_text.h"
#include "table/delta/checksum.h"
#include "table/delta/delta.h"
#include "table/delta/write/log_lines.h"
#include "table/delta/write/reconcile.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_LISTED_TRANSACTIONS = 100, MOST_ATTEMPTS = 3 };

const char *head_table_id(const log_head *head)
{
    const char *id = json_get_string(head->metadata, "id").data;
    return id || !head->metadata ? id : "";
}

const app_transaction *head_find_transaction(const log_head *head, lks_str id)
{
    for (size_t i = 0; i < head->transaction_count; i++) {
        if (str_is(id, head->transactions[i].id))
            return &head->transactions[i];
    }
    return NULL;
}

static lks_status take_transaction(log_head *head, const json *action, bool is_new,
                                   lks_error *error)
{
    lks_str id = json_get_string(action, "appId");
    app_transaction *known = is_new ? NULL : (app_transaction *)head_find_transaction(head, id);
    if (!known) {
        app_transaction added = {.id = arena_copy(&head->memory, id.data, id.size)};
        TRY_ALLOC(added.id, error);
        TRY_PUSH(&head->memory, head->transactions, head->transaction_count, added, error);
        known = &head->transactions[head->transaction_count - 1];
    }
    known->updated_millis = -1;
    json_to_integer(json_get(action, "version"), &known->version);
    json_to_integer(json_get(action, "lastUpdated"), &known->updated_millis);
    return LKS_OK;
}

static lks_status take_definition(log_head *head, const json **kept, const json *action,
                                  lks_error *error)
{
    head->redefinitions++;
    return json_keep(action, &head->memory, kept, error);
}

typedef struct commit_reader {
    log_head *head;
    bool is_by_lakesift, has_actions;
} commit_reader;

/* Another engine may add a file that is there already, or remove one that is not. */
static void count_file(const commit_reader *self, const json *action, int sign)
{
    log_head *head = self->head;
    int64_t size = 0;
    head->knows_totals &= self->is_by_lakesift &&
                          json_to_integer(json_get(action, "size"), &size) && size >= 0 &&
                          !ADD_OVERFLOWS(head->byte_count, sign * size, &head->byte_count);
    head->file_count += sign;
}

static lks_status take_action(void *argument, const json *action, lks_error *error)
{
    commit_reader *self = argument;
    log_head *head = self->head;
    action_kind kind = action_kind_of(action->key);
    self->has_actions = true;
    if (kind == ACTION_METADATA || kind == ACTION_PROTOCOL)
        return take_definition(head, kind == ACTION_METADATA ? &head->metadata : &head->protocol,
                               action, error);
    if (kind == ACTION_TRANSACTION)
        return take_transaction(head, action, false, error);
    if (kind <= ACTION_REMOVE)
        count_file(self, action, kind == ACTION_ADD ? 1 : -1);
    if (!str_is(action->key, "commitInfo"))
        return LKS_OK;
    self->is_by_lakesift = str_starts_with(json_get_string(action, "engineInfo"), OWN_ENGINE);
    json_to_integer(json_get(action, "inCommitTimestamp"), &head->stamp_millis);
    if (head->own_id && str_is(json_get_string(action, "txnId"), head->own_id))
        head->own_version = head->version + 1;
    return LKS_OK;
}

static lks_status end_commit(void *argument, lks_error *error)
{
    commit_reader *self = argument;
    if (!self->has_actions)
        return FAIL(error, LKS_ERROR_CORRUPT, "it has no actions");
    self->head->version++;
    *self = (commit_reader){.head = self->head};
    return LKS_OK;
}

static void set_anchor(log_head *head, const char *token)
{
    (void)snprintf(head->anchor, sizeof head->anchor, "%s", token);
}

static lks_status take_commits(log_head *head, log_listing *listing, lks_error *error)
{
    log_route route;
    head->anchor[0] = '\0'; /* a failure may come in the middle of a commit */
    TRY(log_find_route(listing, head->version, listing->latest, false, &listing->memory, &route,
                       error));
    action_visitor visitor = {take_action, end_commit, &(commit_reader){.head = head}};
    TRY(log_lines_visit(head->table, route.steps, route.count, &visitor, error));
    set_anchor(head, delta_anchor(listing, head->version));
    return LKS_OK;
}

static void forget(log_head *head)
{
    head->version = -1;
    head->anchor[0] = '\0';
    head->protocol = head->metadata = NULL;
    head->stamp_millis = head->file_count = head->byte_count = 0;
    head->transactions = NULL;
    head->transaction_count = 0;
    head->knows_totals = head->knows_transactions = true;
    head->redefinitions++;
}

static lks_status take_checksum(void *argument, const json *checksum, lks_error *error)
{
    log_head *head = argument;
    const json *protocol = json_get(checksum, "protocol");
    const json *metadata = json_get(checksum, "metadata");
    const json *transactions = json_get(checksum, "setTransactions");
    head->knows_transactions = transactions != NULL;
    if (!json_get(protocol, "minWriterVersion") || !json_get(metadata, "schemaString") ||
        !json_to_integer(json_get(checksum, "numFiles"), &head->file_count) ||
        !json_to_integer(json_get(checksum, "tableSizeBytes"), &head->byte_count) ||
        head->file_count < 0 || head->file_count > INT32_MAX)
        return FAIL(error, LKS_ERROR_CORRUPT, "the checksum is incomplete");
    json_to_integer(json_get(checksum, "inCommitTimestampOpt"), &head->stamp_millis);
    for (const json *each = json_first(transactions); each; each = each->next)
        TRY(take_transaction(head, each, true, error));
    TRY(take_definition(head, &head->protocol, protocol, error));
    return take_definition(head, &head->metadata, metadata, error);
}

/* Whether the newest checksum and the commits after it give all that is needed. */
static bool load_from_checksum(log_head *head, log_listing *listing)
{
    const log_files *checksums = &listing->checksums;
    size_t count = checksums->count;
    while (count > 0 && checksums->items[count - 1].version > listing->latest)
        count--;
    if (count == 0)
        return false;
    const log_file *file = &checksums->items[count - 1];
    const file_source *source = &head->table->source;
    buffer bytes = {0};
    size_t size = 0;
    json_reader reader = {0};
    bool is_read = store_read_all(source->store, file->path, &file->info, source->context->memory,
                                  &bytes, &size, NULL, NULL) == LKS_OK &&
                   json_parse_each(&reader, (lks_str){(const char *)bytes.data, size}, NULL,
                                   take_checksum, head, NULL) == LKS_OK;
    json_reader_free(&reader);
    buffer_free(&bytes);
    head->version = file->version;
    return is_read && head->metadata && take_commits(head, listing, NULL) == LKS_OK &&
           head->knows_totals && (head->knows_transactions || !head->needs_transactions);
}

static lks_status take_reconciled(void *argument, const reconciled_action *action, lks_error *error)
{
    log_head *head = argument;
    if (action->kind == ACTION_TRANSACTION)
        return take_transaction(head, action->members, true, error);
    return take_definition(head,
                           action->kind == ACTION_METADATA ? &head->metadata : &head->protocol,
                           action->members, error);
}

typedef struct commit_facts {
    const char *own_id;
    bool is_own;
    int64_t stamp_millis;
} commit_facts;

static lks_status note_facts(void *argument, const json *action, lks_error *error)
{
    (void)error;
    commit_facts *facts = argument;
    if (str_is(action->key, "commitInfo")) {
        json_to_integer(json_get(action, "inCommitTimestamp"), &facts->stamp_millis);
        facts->is_own = facts->own_id && str_is(json_get_string(action, "txnId"), facts->own_id);
    }
    return LKS_OK;
}

static lks_status read_facts(const log_head *head, int64_t version, commit_facts *facts,
                             lks_error *error)
{
    arena scratch = {0};
    const log_file *file = &(log_file){.path = log_path(head->table, version, "json", &scratch)};
    action_visitor visitor = {note_facts, .argument = facts};
    *facts = (commit_facts){.own_id = head->own_id};
    lks_status status =
        file->path ? log_lines_visit(head->table, &file, 1, &visitor, error) : FAIL_MEMORY(error);
    arena_free(&scratch);
    return status;
}

lks_status head_look_for_own(log_head *head, int64_t version, lks_error *error)
{
    commit_facts facts;
    TRY(read_facts(head, version, &facts, error));
    head->own_version = facts.is_own ? version : head->own_version;
    return LKS_OK;
}

void head_count_files(log_head *head, const delta_snapshot *state)
{
    uint64_t totals[TOTAL_COUNT];
    checksum_add_up(state->listed.layers, totals);
    head->file_count = (int64_t)totals[TOTAL_FILES];
    head->byte_count = (int64_t)totals[TOTAL_BYTES];
    head->knows_totals = true;
}

static lks_status take_snapshot(log_head *head, const delta_snapshot *state, lks_error *error)
{
    reconcile_request request = {state, .visit = take_reconciled, .argument = head};
    for (action_kind kind = ACTION_METADATA; kind <= ACTION_TRANSACTION; kind++)
        request.columns[kind] = &ACTION_COLUMNS[kind];
    TRY(reconcile_actions(&request, error));
    head_count_files(head, state);
    head->version = state->listed.state.version;
    head->checkpoint_version = MAX(state->checkpoint_version, 0);
    set_anchor(head, state->anchor);
    if (!features_have(json_get(head->protocol, "writerFeatures"), "inCommitTimestamp"))
        return LKS_OK;
    commit_facts facts;
    TRY(read_facts(head, head->version, &facts, error));
    head->stamp_millis = facts.stamp_millis;
    return LKS_OK;
}

static lks_status load_from_snapshot(log_head *head, lks_error *error)
{
    snapshot *state = NULL;
    TRY(delta_snapshot_open(head->table, NULL, NULL, &state, error));
    if (!state)
        return FAIL(error, LKS_ERROR_CHANGED, "%s: its " LOG_FOLDER " is gone", head->table->uri);
    lks_status status = take_snapshot(head, delta_snapshot_of(state), error);
    shared_release(&state->head);
    return status;
}

static lks_status load(log_head *head, log_listing *listing, lks_error *error)
{
    forget(head);
    head->checkpoint_version = log_read_hint(head->table, NULL);
    TRY(log_list_tail(head->table, head->checkpoint_version, listing, error));
    if (listing->latest < 0 && head->checkpoint_version == 0)
        return LKS_OK;
    if (load_from_checksum(head, listing))
        return LKS_OK;
    forget(head);
    return load_from_snapshot(head, error);
}

lks_status head_load(log_head *head, lks_error *error)
{
    lks_status status = LKS_ERROR_CHANGED;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && status == LKS_ERROR_CHANGED; attempt++) {
        log_listing listing = {0};
        status = load(head, &listing, error);
        log_listing_free(&listing);
    }
    return status;
}

/* A listing that ran beside other writers may show a commit and miss the one before. */
static lks_status advance(log_head *head, log_listing *listing, bool *has_moved, lks_error *error)
{
    TRY(log_list_tail(head->table, MAX(head->version, 0), listing, error));
    *has_moved =
        !head_has_table(head)
            ? listing->latest < 0 || log_files_find(&listing->commits, 0)
            : head->anchor[0] && strcmp(head->anchor, delta_anchor(listing, head->version)) == 0;
    int64_t latest = head->version;
    while (log_files_find(&listing->commits, latest + 1))
        latest++;
    *has_moved &= latest > head->version || latest == listing->latest;
    listing->latest = latest;
    return *has_moved ? take_commits(head, listing, error) : LKS_OK;
}

lks_status head_advance(log_head *head, lks_error *error)
{
    log_listing listing = {0};
    bool has_moved = false;
    lks_status status = advance(head, &listing, &has_moved, error);
    log_listing_free(&listing);
    return status != LKS_OK || has_moved ? status : head_load(head, error);
}

lks_status head_take_own(log_head *head, lks_str commit, bool will_advance, lks_error *error)
{
    action_visitor visitor = {take_action, end_commit, &(commit_reader){.head = head}};
    head->anchor[0] = '\0';
    TRY(log_lines_visit_text(commit, &visitor, error));
    arena scratch = {0};
    const char *path = log_path(head->table, head->version, "json", &scratch);
    lks_object_info info;
    if (will_advance && path &&
        store_stat(head->table->source.store, path, &info, NULL, NULL) == LKS_OK)
        set_anchor(head, info.version);
    arena_free(&scratch);
    return LKS_OK;
}

lks_status head_snapshot(const log_head *head, delta_snapshot **state, lks_error *error)
{
    log_listing listing = {0};
    lks_status status = log_list_recent(head->table, head->version, NULL, &listing, error);
    if (status == LKS_OK)
        status = delta_load(head->table, &listing, NULL, head->version, NULL, state, error);
    log_listing_free(&listing);
    return status;
}

static void add_transactions(text_builder *text, const log_head *head)
{
    text_add_string(text, ",\"setTransactions\":[");
    for (size_t i = 0; i < head->transaction_count; i++) {
        const app_transaction *each = &head->transactions[i];
        text_format(text, "%s{\"version\":%" PRId64 ",\"appId\":", i > 0 ? "," : "", each->version);
        json_add_string(text, str_of(each->id));
        if (each->updated_millis >= 0)
            text_format(text, ",\"lastUpdated\":%" PRId64, each->updated_millis);
        text_add_string(text, "}");
    }
    text_add_string(text, "]");
}

lks_status head_write_checksum(const log_head *head, bool is_stamped, const store_access *access,
                               lks_error *error)
{
    if (!head->knows_totals)
        return LKS_OK;
    text_builder text = {0};
    text_format(&text,
                "{\"tableSizeBytes\":%" PRId64 ",\"numFiles\":%" PRId64
                ",\"numMetadata\":1,\"numProtocol\":1",
                head->byte_count, head->file_count);
    if (is_stamped)
        text_format(&text, ",\"inCommitTimestampOpt\":%" PRId64, head->stamp_millis);
    if (head->knows_transactions && head->transaction_count <= MOST_LISTED_TRANSACTIONS)
        add_transactions(&text, head);
    text_add_string(&text, ",\"metadata\":");
    json_add_compact(&text, head->metadata);
    text_add_string(&text, ",\"protocol\":");
    json_add_compact(&text, head->protocol);
    text_add_string(&text, "}\n");

    arena scratch = {0};
    const char *path = log_path(head->table, head->version, "crc", &scratch);
    lks_status status = !path || text.failed
                            ? FAIL_MEMORY(error)
                            : store_write_all(head->table->source.store, path,
                                              (lks_bytes){(const uint8_t *)text.data, text.size},
                                              false, access, error);
    arena_free(&scratch);
    text_free(&text);
    return status;
}

void head_free(log_head *head)
{
    arena_free(&head->memory);
}
