#include "platform/platform.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool fail_with(int error) {
    errno = error;
    return false;
}

bool lp_path_make_absolute(lp_path_text *absolute, const char *path) {
    char folder[LP_PATH_BYTES];
    if (path[0] == '\0') return fail_with(ENOENT);
    if (path[0] == '/') return lp_path_format(absolute, "%s", path);
    return getcwd(folder, sizeof folder) && lp_path_format(absolute, "%s/%s", folder, path);
}

// ---- Handles ----

void lp_file_close(int handle) {
    const int error = errno;
    if (handle >= 0) close(handle);
    errno = error;
}

// A host that closes descriptors gets the lowest numbers back first, and could do so between our
// check and our write. Past 63 the kernel would grow its table, which stalls.
enum { FAR_HANDLE = 48 };

static int move_away(int handle) {
    if (handle < 0 || handle >= FAR_HANDLE) return handle;
    int moved = fcntl(handle, F_DUPFD_CLOEXEC, FAR_HANDLE);
    if (moved < 0 && handle > STDERR_FILENO) return handle;
    // A host that closed its standard streams must not print into our files.
    if (moved < 0) moved = fcntl(handle, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    lp_file_close(handle);
    return moved;
}

static lp_file identify(int opened) {
    const int handle = move_away(opened);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) return (lp_file){.handle = -1};
    return (lp_file){handle, {status.st_dev, status.st_ino}};
}

static bool is_same_file(const lp_file *file, const struct stat *status) {
    return status->st_dev == file->identity[0] && status->st_ino == file->identity[1];
}

static bool is_still_ours(const lp_file *file) {
    struct stat status;
    return file->handle >= 0 && fstat(file->handle, &status) == 0 && is_same_file(file, &status);
}

static lp_file open_own(const char *path, int flags) {
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        errno = S_ISLNK(status.st_mode) ? ELOOP : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return (lp_file){.handle = -1};
    }
    const lp_file file = identify(open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
    if (file.handle < 0 || flags & O_EXCL ||
        (fstat(file.handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid()))
        return file;
    close(file.handle);
    errno = EACCES;
    return (lp_file){.handle = -1};
}

// Opens it again if the host has closed it.
static bool regain(lp_file *file, const char *path) {
    if (is_still_ours(file)) return true;
    if (file->handle < 0 || path[0] == '\0') return fail_with(EBADF);
    const lp_file again = identify(open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (again.handle < 0) return false;
    if (memcmp(again.identity, file->identity, sizeof again.identity) != 0) {
        close(again.handle);
        return fail_with(ESTALE);
    }
    *file = again;
    return true;
}

// Going past the limit on file size raises SIGXFSZ, which would kill the host.
static bool file_may_reach(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur || fail_with(EFBIG);
}

// With a negative offset, at the handle's own position.
static bool write_all(int handle, off_t offset, const char *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t written =
            offset < 0 ? write(handle, bytes + done, count - done)
                       : pwrite(handle, bytes + done, count - done, offset + (off_t)done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

bool lp_file_read(int handle, uint64_t offset, void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t got =
            pread(handle, (char *)bytes + done, count - done, (off_t)(offset + done));
        if (got == 0) return fail_with(EIO);
        if (got < 0 && errno != EINTR) return false;
        if (got > 0) done += (size_t)got;
    }
    return true;
}

int lp_file_open(const char *path) {
    return open_own(path, O_RDONLY).handle;
}

bool lp_file_is_same(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool lp_file_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

bool lp_file_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

bool lp_file_remove(const char *path) {
    return unlink(path) == 0;
}

static void *mapped(void *pages) {
    return pages == MAP_FAILED ? NULL : pages;
}

const void *lp_file_map(int handle, uint64_t offset, size_t bytes) {
    struct stat status;
    if (fstat(handle, &status) != 0 || offset + bytes > (uint64_t)status.st_size) return NULL;
    return mapped(mmap(NULL, bytes, PROT_READ, MAP_SHARED, handle, (off_t)offset));
}

// ---- Folders ----

bool lp_folder_make(const char *path) {
    lp_path_text part;
    if (!lp_path_format(&part, "%s", path)) return false;
    for (size_t length = strlen(path); length > 1 && part.text[length - 1] == '/';)
        part.text[--length] = '\0';
    for (char *slash = part.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(part.text, 0700);
    }
    struct stat status;
    if (mkdir(part.text, 0700) == 0) return true;
    if (errno != EEXIST || lstat(part.text, &status) != 0) return false;
    if (!S_ISDIR(status.st_mode)) return fail_with(S_ISLNK(status.st_mode) ? ELOOP : ENOTDIR);
    return access(part.text, W_OK | X_OK) == 0;
}

void lp_folder_visit(const char *folder, const char *prefix,
                     void (*visit)(void *user, const lp_folder_entry *entry), void *user) {
    DIR *entries = opendir(folder);
    if (!entries) return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        lp_path_text path;
        struct stat status;
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0 ||
            !lp_path_format(&path, "%s/%s", folder, entry->d_name) ||
            lstat(path.text, &status) != 0 || !S_ISREG(status.st_mode) ||
            status.st_uid != geteuid())
            continue;
        visit(user,
              &(lp_folder_entry){path.text, entry->d_name, (uint64_t)status.st_size,
                                 status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec});
    }
    closedir(entries);
}

lp_storage lp_storage_of(const char *path) {
    struct statfs status;
    if (statfs(path, &status) != 0) return LP_STORAGE_OTHER;
    if (status.f_type == TMPFS_MAGIC) return LP_STORAGE_MEMORY;
    return status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC
               ? LP_STORAGE_IN_PLACE
               : LP_STORAGE_OTHER;
}

// ---- Shared memory ----

static void *find_mapping(const char *name) {
    char wanted[64];
    snprintf(wanted, sizeof wanted, " /memfd:%s (deleted)", name);
    const int maps = open("/proc/self/maps", O_CLOEXEC);
    if (maps < 0) return NULL;

    // Read without stdio, which allocates. The wanted line is short, so long ones are cut.
    void *found = NULL;
    char chunk[4096], line[192];
    size_t length = 0;
    for (ssize_t count; !found && (count = read(maps, chunk, sizeof chunk)) > 0;) {
        for (ssize_t i = 0; i < count && !found; i++) {
            if (chunk[i] != '\n') {
                if (length < sizeof line - 1) line[length++] = chunk[i];
                continue;
            }
            line[length] = '\0';
            length = 0;
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as text.
            if (strstr(line, wanted)) found = (void *)(uintptr_t)strtoull(line, NULL, 16);
        }
    }
    close(maps);
    return found;
}

// A private mapping of a named memfd shows its name in /proc/self/maps, needs no descriptor once
// mapped, and belongs to no module.
void *lp_process_block(const char *name, size_t bytes) {
    void *block = find_mapping(name);
    if (block) return block;
    const int file = memfd_create(name, MFD_CLOEXEC);
    if (file >= 0 && file_may_reach(bytes) && ftruncate(file, (off_t)bytes) == 0)
        block = mapped(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0));
    lp_file_close(file);
    return block ? block : lp_pages_map(bytes);
}

void lp_shared_create(lp_shared *shared, const char *name) {
    shared->path.text[0] = '\0';
    shared->file = identify(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (shared->file.handle < 0) return;
    fchmod(shared->file.handle, S_IRUSR | S_IWUSR);
    fcntl(shared->file.handle, F_ADD_SEALS, F_SEAL_SHRINK); // so that no reader can get SIGBUS
}

// A file in a folder gets its room now: running out at a later store would raise SIGBUS.
static bool reserve(lp_shared *shared, uint64_t offset, size_t bytes) {
    if (!regain(&shared->file, shared->path.text) || !file_may_reach(offset + bytes)) return false;
    if (shared->path.text[0] == '\0')
        return ftruncate(shared->file.handle, (off_t)(offset + bytes)) == 0;
    for (int attempt = 0; attempt < 100; attempt++) {
        if (fallocate(shared->file.handle, 0, (off_t)offset, (off_t)bytes) == 0) return true;
        if (errno != EINTR) break;
    }
    return false;
}

bool lp_shared_open(lp_shared *shared, const char *path, size_t bytes) {
    if (!lp_path_format(&shared->path, "%s", path)) return false;
    shared->file = identify(open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (shared->file.handle >= 0 && reserve(shared, 0, bytes)) return true;
    lp_shared_close(shared);
    return false;
}

void lp_shared_close(lp_shared *shared) {
    const int error = errno;
    if (is_still_ours(&shared->file)) close(shared->file.handle);
    shared->file.handle = -1;
    shared->path.text[0] = '\0';
    errno = error;
}

void *lp_shared_grow(lp_shared *shared, uint64_t offset, size_t bytes, bool resident) {
    if (!reserve(shared, offset, bytes)) return NULL;
    return mapped(mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (resident ? MAP_POPULATE : 0), shared->file.handle,
                       (off_t)offset));
}

bool lp_shared_adopt(lp_shared *shared, uint64_t offset, void *memory, size_t bytes) {
    return reserve(shared, offset, bytes) &&
           write_all(shared->file.handle, (off_t)offset, memory, bytes) &&
           mapped(mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                       shared->file.handle, (off_t)offset));
}

bool lp_shared_offer(const lp_shared *shared, const char *address) {
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    if (shared->file.handle < 0 || strlen(address) >= sizeof peer.sun_path) return false;
    memcpy(peer.sun_path, address, strlen(address));

    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), &shared->file.handle, sizeof(int));
    char byte = 0;
    struct iovec data = {&byte, 1};
    const struct msghdr message = {.msg_iov = &data,
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};

    const int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line < 0) return false;
    const bool sent = connect(line, (struct sockaddr *)&peer, sizeof peer) == 0 &&
                      sendmsg(line, &message, MSG_NOSIGNAL) == 1;
    close(line);
    return sent;
}

// ---- Claims ----

// A lock lasts while its open file does, and a mapping keeps that open.
lp_claim lp_claim_take(const char *path, lp_claim_mode mode) {
    static const int flags[] = {[LP_CLAIM_EXISTING] = O_RDONLY,
                                [LP_CLAIM_ANY] = O_RDONLY | O_CREAT,
                                [LP_CLAIM_NEW] = O_RDONLY | O_CREAT | O_EXCL};
    const lp_file file = open_own(path, flags[mode]);
    if (file.handle < 0 && errno == EEXIST) errno = EBUSY;
    if (file.handle < 0) return NULL;

    struct stat status;
    const bool is_free = flock(file.handle, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    const bool is_ours = is_free && lstat(path, &status) == 0 && is_same_file(&file, &status);
    errno = EBUSY;
    void *page = is_ours ? mapped(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file.handle, 0)) : NULL;
    if (page) madvise(page, 1, MADV_DONTFORK);
    lp_file_close(file.handle);
    return page;
}

void lp_claim_release(lp_claim *claim) {
    if (*claim) munmap(*claim, 1);
    *claim = NULL;
}

// ---- Output ----

static bool create_draft(lp_output *output, mode_t permissions) {
    if (!lp_path_for_draft(&output->draft, output->path.text)) return false;
    output->file =
        identify(open(output->draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    return output->file.handle >= 0;
}

bool lp_output_open(lp_output *output, const char *path, lp_output_mode mode) {
    const bool typed = mode == LP_OUTPUT_TYPED;
    output->is_private = !typed;
    output->size = 0;
    output->draft.text[0] = '\0';
    if (path[0] == '\0') return fail_with(ENOENT);
    if (!lp_path_format(&output->path, "%s", path)) return false;

    struct stat status;
    if ((typed ? stat : lstat)(path, &status) != 0)
        return create_draft(output, typed ? 0666 : 0600);
    if (S_ISDIR(status.st_mode)) return fail_with(EISDIR);
    if (S_ISREG(status.st_mode)) {
        if (typed && !realpath(path, output->path.text)) return false;
        return create_draft(output, typed ? status.st_mode & 0666 : 0600);
    }
    if (!typed) return fail_with(S_ISLNK(status.st_mode) ? ELOOP : EINVAL);
    output->file = identify(open(path, O_WRONLY | O_CLOEXEC));
    return output->file.handle >= 0;
}

static bool regain_output(lp_output *output) {
    return !output->is_private ||
           regain(&output->file, output->draft.text[0] ? output->draft.text : output->path.text);
}

bool lp_output_write(lp_output *output, const void *bytes, size_t count) {
    if (!file_may_reach(output->size + count) || !regain_output(output) ||
        !write_all(output->file.handle, output->is_private ? (off_t)output->size : -1, bytes,
                   count))
        return false;
    output->size += count;
    return true;
}

bool lp_output_unwrite(lp_output *output, size_t count) {
    output->size -= count;
    return regain_output(output) && ftruncate(output->file.handle, (off_t)output->size) == 0;
}

bool lp_output_close(lp_output *output, bool keep) {
    const int earlier_error = errno;

    // Some file systems report failure only here.
    const bool closed = !is_still_ours(&output->file) || close(output->file.handle) == 0;
    if (keep && closed && lp_output_publish(output)) return true;
    const int error = keep ? errno : earlier_error;
    if (output->draft.text[0] != '\0') unlink(output->draft.text);
    return fail_with(error);
}

void lp_print_error(const char *text) {
    sigset_t fatal, former;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &former);
    if (!write_all(STDERR_FILENO, -1, text, strlen(text)) && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}
