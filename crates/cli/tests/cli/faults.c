/* Preloaded into the command, this makes its Nth change to the file system go wrong.
 *
 * FAULT_AT is N. FAULT is "kill" for SIGKILL just before that call, "once" for ENOSPC from that call, or
 * "full" for ENOSPC from that call and every later one. Reaching the Nth call prints "fault" to stdout.
 *
 * With ARRIVE_AT, the file ARRIVE_FROM is moved to ARRIVE_TO, as by another program, at the first call from
 * that one on at which the job has made the folder ARRIVE_AFTER. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

static void let_file_arrive(int call) {
  const char *at = getenv("ARRIVE_AT");
  if (at != NULL && call >= atoi(at) && access(getenv("ARRIVE_AFTER"), F_OK) == 0) {
    renameat(AT_FDCWD, getenv("ARRIVE_FROM"), AT_FDCWD, getenv("ARRIVE_TO"));
  }
}

static int fails(void) {
  static atomic_int calls;
  int call = ++calls;
  let_file_arrive(call);
  int past = call - atoi(getenv("FAULT_AT"));
  const char *fault = getenv("FAULT");
  if (past == 0 && write(STDOUT_FILENO, "fault", 5) == 5 && strcmp(fault, "kill") == 0) {
    kill(getpid(), SIGKILL);
  }
  if (past == 0 || (past > 0 && strcmp(fault, "once") != 0)) {
    errno = ENOSPC;
    return 1;
  }
  return 0;
}

#define WRAP(type, name, parameters, arguments, counts) \
  type name parameters { \
    type(*real) parameters = dlsym(RTLD_NEXT, #name); \
    return (counts) && fails() ? -1 : real arguments; \
  }

WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), access(path, F_OK) != 0)
WRAP(int, rename, (const char *from, const char *to), (from, to), 1)
WRAP(int, rmdir, (const char *path), (path), 1)
WRAP(int, unlink, (const char *path), (path), 1)
WRAP(int, unlinkat, (int folder, const char *path, int flags), (folder, path, flags), 1)
WRAP(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size), file > STDERR_FILENO)

/* A process that is killed loses nothing that it has written, so the tests need not wait for the disk. */
int fsync(int file) {
  (void)file;
  return fails() ? -1 : 0;
}
