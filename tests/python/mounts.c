/* Preloaded, this makes the disk look like another machine's mount of it. MOUNT=nfs has another
 * device number. MOUNT=fuse also has other file numbers, and like s3fs, gcsfuse and rclone, neither
 * links nor conditional renames. MOUNT=moved has other file numbers on the same kind of disk. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int is_mount(const char *kind)
{
    const char *chosen = getenv("MOUNT");
    return chosen && strcmp(chosen, kind) == 0;
}

int fstat(int file, struct stat *found)
{
    int result = NEXT(fstat)(file, found);
    found->st_dev += 7;
    found->st_ino += !is_mount("nfs");
    return result;
}

int fstatfs(int file, struct statfs *found)
{
    int result = NEXT(fstatfs)(file, found);
    found->f_type = is_mount("fuse") ? 0x65735546 : 0x6969;
    return result;
}

int link(const char *from, const char *to)
{
    errno = EOPNOTSUPP;
    return is_mount("fuse") ? -1 : NEXT(link)(from, to);
}

long syscall(long number, ...)
{
    long words[6];
    va_list given;
    va_start(given, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(given, long);
    va_end(given);
    errno = EINVAL;
    return number == SYS_renameat2
               ? -1
               : NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
