/* Preloaded into MPI ranks: on the rank FAULTY_RANK, positioned reads or writes of FAULTY_FROM to
 * FAULTY_TO bytes go wrong. FAULT is `read` (EIO), `eof`, `write` (ENOSPC) or `kill` (on a write). */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int strikes(const char *fault, size_t count) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return rank && !strcmp(rank, getenv("FAULTY_RANK")) && !strcmp(fault, getenv("FAULT")) &&
           count >= strtoul(getenv("FAULTY_FROM"), NULL, 10) &&
           count <= strtoul(getenv("FAULTY_TO"), NULL, 10);
}

ssize_t pread(int file, void *bytes, size_t count, off_t offset) {
    if (strikes("read", count)) return errno = EIO, -1;
    return strikes("eof", count) ? 0 : syscall(SYS_pread64, file, bytes, count, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) {
    if (strikes("kill", count)) raise(SIGKILL);
    if (strikes("write", count)) return errno = ENOSPC, -1;
    return syscall(SYS_pwrite64, file, bytes, count, offset);
}

ssize_t pread64(int, void *, size_t, off64_t) __attribute__((alias("pread")));
ssize_t pwrite64(int, const void *, size_t, off64_t) __attribute__((alias("pwrite")));
