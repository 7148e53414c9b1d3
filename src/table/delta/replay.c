#include "table/delta/replay.h"

#include "table/delta/deletion_vector.h"

typedef struct path_actions {
    file_action *first, *last;
} path_actions;

void replay_free(replay *changes)
{
    text_index_free(&changes->paths);
    arena_free(&changes->scratch);
    path_speller_free(&changes->speller);
}

static lks_status add_action(replay *changes, file_action *action, lks_error *error)
{
    size_t known = changes->paths.count;
    uint32_t number = 0;
    lks_str path = {action->file.path, strlen(action->file.path)};
    TRY(text_index_add(&changes->paths, path, NULL, &number, error));
    if (number == known) {
        TRY_PUSH(&changes->scratch, changes->by_path, known, ((path_actions){action, action}),
                 error);
    } else {
        changes->by_path[number].last->next_on_path = action;
        changes->by_path[number].last = action;
    }
    return LKS_OK;
}

lks_status replay_add(replay *changes, const log_actions *actions, lks_error *error)
{
    for (file_action *action = actions->first; action; action = action->next)
        TRY(add_action(changes, action, error));
    return LKS_OK;
}

lks_status replay_add_files(replay *changes, const file_set *files, arena *memory, lks_error *error)
{
    file_action *actions = ARENA_NEW(&changes->scratch, file_action, files->count);
    TRY_ALLOC(actions, error);
    for (size_t i = 0; i < files->count; i++) {
        listed_file file = *file_set_at(files, i);
        file.path = arena_string(memory, file.path);
        file.json.data = arena_copy(memory, file.json.data, file.json.size);
        if (!file.path || !file.json.data)
            return FAIL_MEMORY(error);
        TRY(deletion_vector_copy(file.deleted, memory, &file.deleted, error));
        actions[i] = (file_action){
            .file = file, .partition = files->partitions.texts[file.partition], .is_add = true};
        TRY(add_action(changes, &actions[i], error));
    }
    return LKS_OK;
}

/* Turns `*file`, which may be NULL, into what the actions on its path leave there. An `add`
 * replaces what is there; a `remove` takes it only if their deletion vectors are the same. */
static lks_status play(replay *changes, size_t number, const listed_file **file, lks_error *error)
{
    for (const file_action *action = changes->by_path[number].first; action;
         action = action->next_on_path) {
        bool is_removed = false;
        if (action->is_add)
            *file = &action->file;
        else if (*file)
            TRY(deletion_vector_same((*file)->deleted, action->file.deleted, &changes->speller,
                                     &is_removed, error));
        if (is_removed)
            *file = NULL;
    }
    return LKS_OK;
}

lks_status replay_mark_removed(replay *changes, file_layer *base, arena *memory, lks_error *error)
{
    size_t count = base->files->count;
    uint8_t *removed = arena_array(memory, bitmap_size(count), 1);
    TRY_ALLOC(removed, error);
    if (base->removed)
        memcpy(removed, base->removed, bitmap_size(count));
    base->removed = removed;
    for (size_t i = 0; i < count && changes->paths.count > 0; i++) {
        const listed_file *file = file_set_at(base->files, i);
        uint32_t number =
            text_index_find(&changes->paths, (lks_str){file->path, strlen(file->path)});
        const listed_file *left = file;
        if (number != TEXT_NOT_FOUND)
            TRY(play(changes, number, &left, error));
        if (left != file)
            bit_set(removed, i, true);
    }
    return LKS_OK;
}

lks_status replay_collect(replay *changes, file_set *files, lks_error *error)
{
    for (size_t number = 0; number < changes->paths.count; number++) {
        const listed_file *file = NULL;
        TRY(play(changes, number, &file, error));
        if (file)
            TRY(file_set_add(files, *file, CONTAINER_OF(file, const file_action, file)->partition,
                             error));
    }
    return LKS_OK;
}
