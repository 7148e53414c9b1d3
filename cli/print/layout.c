#include "print/layout.h"

enum { NARROWEST_CUT = 12, NARROWEST_PATH = 24, JOINT_WIDTH = 3 };

static size_t width_when_cut(const table_column *each, size_t longest)
{
    size_t least = MAX(each->name_width, each->is_path ? NARROWEST_PATH : 0);
    return each->can_cut ? MIN(each->natural, MAX(longest, least)) : each->natural;
}

/* Cuts text columns to `longest`, and returns the width of a line. */
static size_t apply_widths(table_column *columns, size_t count, size_t longest)
{
    size_t total = 0;
    for (table_column *each = columns; each < columns + count; each++) {
        each->width = width_when_cut(each, longest);
        total += each->is_hidden ? 0 : each->width + JOINT_WIDTH;
    }
    return total - JOINT_WIDTH;
}

size_t layout_in_full(table_column *columns, size_t count)
{
    for (size_t index = 0; index < count; index++)
        columns[index].is_hidden = false;
    return apply_widths(columns, count, SIZE_MAX);
}

typedef struct fitting {
    size_t room, total, shown;
} fitting;

static void hide_unless_all_fit(fitting *line, table_column *each)
{
    if (line->total <= line->room || line->shown == 1 || each->is_hidden)
        return;
    each->is_hidden = true;
    line->total -= each->width + JOINT_WIDTH;
    line->shown--;
}

size_t layout_to_fit(table_column *columns, size_t count, size_t room, const char *const *spare)
{
    layout_in_full(columns, count);
    fitting line = {room, apply_widths(columns, count, NARROWEST_CUT), count};
    for (; spare && *spare; spare++) {
        for (size_t index = 0; index < count; index++) {
            if (strcmp(columns[index].name, *spare) == 0)
                hide_unless_all_fit(&line, &columns[index]);
        }
    }
    for (size_t index = count; index-- > 0;)
        hide_unless_all_fit(&line, &columns[index]);

    size_t longest = room;
    while (apply_widths(columns, count, longest) > room && longest > NARROWEST_CUT)
        longest--;
    for (size_t index = 0; index < count; index++)
        columns[index].width = MIN(columns[index].width, room);
    return count - line.shown;
}
