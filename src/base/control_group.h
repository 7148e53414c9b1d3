/* The limits that Linux's control groups, of version 1 or 2, put on this process. Each is the
 * tightest of its group's and the ancestors', or UINT64_MAX. `root` goes before the paths in /proc
 * and /sys, and is "" for the real ones. */
#ifndef LKS_BASE_CONTROL_GROUP_H
#define LKS_BASE_CONTROL_GROUP_H

#include "base/util.h"

uint64_t control_group_cores(const char *root); /* rounded up */
uint64_t control_group_memory(const char *root);

#endif
