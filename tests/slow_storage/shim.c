/* Preloaded into dumpview: each positioned read, open and stat first waits SLOW_MICROSECONDS. With
 * SLOW_NETWORK=1 every file seems to be on NFS. At the end the calls are counted into SLOW_COUNTS. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long reads, bytes, others, in_flight, most_in_flight;
/* The longest chain of calls of which each began after the one before it had ended. */
static long in_a_row;

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? atol(value) : 0;
}

static void wait_for_server(long *count, long size) {
    pthread_mutex_lock(&lock);
    ++*count;
    bytes += size;
    if (++in_flight > most_in_flight) most_in_flight = in_flight;
    long place = in_a_row + 1;
    pthread_mutex_unlock(&lock);

    struct timespec left = {0, 1000 * setting("SLOW_MICROSECONDS")};
    while (left.tv_nsec && nanosleep(&left, &left) && errno == EINTR) {}

    pthread_mutex_lock(&lock);
    --in_flight;
    if (place > in_a_row) in_a_row = place;
    pthread_mutex_unlock(&lock);
}

static void look_up(const char *path) {
    if (!path || (strncmp(path, "/proc/", 6) && strncmp(path, "/sys/", 5) && strncmp(path, "/dev/", 5)))
        wait_for_server(&others, 0);
}

ssize_t pread64(int file, void *buffer, size_t count, off64_t offset) {
    wait_for_server(&reads, count);
    return syscall(SYS_pread64, file, buffer, count, offset);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    look_up(path);
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status) {
    look_up(path);
    return syscall(SYS_statx, folder, path, flags, mask, status);
}

DIR *opendir(const char *path) {
    look_up(path);
    return ((DIR * (*)(const char *)) dlsym(RTLD_NEXT, "opendir"))(path);
}

char *realpath(const char *path, char *resolved) {
    look_up(path);
    /* The C library's own `realpath` is an old version, which cannot allocate the result. */
    char *real = canonicalize_file_name(path);
    if (!real || !resolved) return real;
    strcpy(resolved, real);
    free(real);
    return resolved;
}

int fstatfs(int file, struct statfs *system) {
    look_up(NULL);
    int result = syscall(SYS_fstatfs, file, system);
    if (setting("SLOW_NETWORK")) system->f_type = 0x6969;
    return result;
}

__attribute__((destructor)) static void write_counts(void) {
    FILE *file = getenv("SLOW_COUNTS") && reads ? fopen(getenv("SLOW_COUNTS"), "w") : NULL;
    if (!file) return;
    fprintf(file, "%ld %ld %ld %ld %ld\n", reads, bytes, others, most_in_flight, in_a_row);
    fclose(file);
}
