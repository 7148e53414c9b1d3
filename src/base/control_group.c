/* /proc/self/cgroup gives the process's group in each hierarchy. Version 2 has one, at a fixed
 * place. Version 1 has one for each set of controllers, which /proc/self/mountinfo locates: in a
 * container, only the part from the container's own group down is mounted. */
#include "base/control_group.h"

#include <stdio.h>
#include <stdlib.h>

enum { LINE_SIZE = 2048 };

typedef struct resource {
    const char *controller;
    const char *setting;                  /* version 2: an amount, and perhaps a period */
    const char *old_setting, *old_period; /* version 1; the period is optional */
} resource;

static FILE *open_below(const char *folder, const char *name)
{
    char path[3 * LINE_SIZE];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* Leaves a number that is absent, `max` or -1 as 0. */
static void read_numbers(const char *folder, const char *name, uint64_t numbers[2])
{
    char line[64], *end;
    FILE *file = open_below(folder, name);
    if (!file)
        return;
    if (fgets(line, sizeof line, file) && *line != '-') {
        numbers[0] = strtoull(line, &end, 10);
        numbers[1] = strtoull(end, NULL, 10);
    }
    (void)fclose(file);
}

static uint64_t own_limit(const char *folder, const char *setting, const char *period)
{
    uint64_t numbers[3] = {0};
    read_numbers(folder, setting, numbers);
    if (numbers[0] > 0 && period)
        read_numbers(folder, period, numbers + 1);
    return numbers[0] == 0 ? UINT64_MAX : divide_up(numbers[0], MAX(numbers[1], 1));
}

static uint64_t tightest_limit(const char *root, const char *mount, const char *group,
                               const char *setting, const char *period)
{
    char folder[2 * LINE_SIZE];
    size_t top = strlen(root) + strlen(mount);
    (void)snprintf(folder, sizeof folder, "%s%s%s", root, mount, strcmp(group, "/") ? group : "");
    uint64_t limit = UINT64_MAX;
    for (char *end = folder + strlen(folder); end && end >= folder + top;
         end = strrchr(folder, '/')) {
        *end = '\0';
        uint64_t own = own_limit(folder, setting, period);
        limit = MIN(limit, own);
    }
    return limit;
}

/* Whether a list with commas has the word. */
static bool lists(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at++) {
        if ((at == list || at[-1] == ',') && strchr(",\n", at[size]))
            return true;
    }
    return false;
}

/* A mount is `ID PARENT DEVICE GROUP FOLDER OPTIONS... - TYPE SOURCE CONTROLLERS`. */
static uint64_t old_limit(const char *root, const char *group, const resource *wanted)
{
    FILE *mounts = open_below(root, "proc/self/mountinfo");
    if (!mounts)
        return UINT64_MAX;
    char line[LINE_SIZE], top[LINE_SIZE], mount[LINE_SIZE];
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, mounts)) {
        is_found = strstr(line, " - cgroup ") &&
                   lists(strrchr(line, ' ') + 1, wanted->controller) &&
                   sscanf(line, "%*s %*s %*s %2047s %2047s", top, mount) == 2;
    }
    (void)fclose(mounts);
    if (!is_found)
        return UINT64_MAX;
    size_t skipped = strcmp(top, "/") == 0 ? 0 : strlen(top);
    bool is_below = strncmp(group, top, skipped) == 0 && group[skipped] == '/';
    return tightest_limit(root, mount, is_below ? group + skipped : "", wanted->old_setting,
                          wanted->old_period);
}

/* A line is `NUMBER:CONTROLLERS:GROUP`, and version 2's has no controllers. */
static uint64_t find_limit(const char *root, const resource *wanted)
{
    FILE *groups = open_below(root, "proc/self/cgroup");
    if (!groups)
        return tightest_limit(root, "/sys/fs/cgroup", "", wanted->setting, NULL);
    uint64_t limit = UINT64_MAX;
    for (char line[LINE_SIZE]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        uint64_t found = UINT64_MAX;
        if (!*controllers)
            found = tightest_limit(root, "/sys/fs/cgroup", group, wanted->setting, NULL);
        else if (lists(controllers, wanted->controller))
            found = old_limit(root, group, wanted);
        limit = MIN(limit, found);
    }
    (void)fclose(groups);
    return limit;
}

uint64_t control_group_cores(const char *root)
{
    return find_limit(root, &(resource){"cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"});
}

uint64_t control_group_memory(const char *root)
{
    return find_limit(root, &(resource){"memory", "memory.max", "memory.limit_in_bytes", NULL});
}
