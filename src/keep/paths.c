#include "keep/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_NAME_ATTEMPTS = 1000, NAME_BYTES = 256 };

bool lp_path_with(lp_path_text *result, const char *path, const char *part) {
    const char *name = strrchr(path, '/') + 1, *dot = strrchr(name, '.');
    if (!dot || dot == name) dot = name + strlen(name);
    return lp_path_format(result, "%.*s.%s%s", (int)(dot - path), path, part, dot);
}

char *lp_path_split(lp_path_text *path) {
    char *slash = strrchr(path->text, '/');
    *slash = '\0';
    return slash + 1;
}

lp_claim lp_path_claim(lp_path_text *result, const lp_job_request *request) {
    lp_claim claim = NULL;
    errno = EBUSY;
    if (request->asker != LP_ASKED_BY_PARENT && lp_path_format(result, "%s", request->path))
        claim = lp_claim_take(request->path, LP_CLAIM_ANY);

    // A pid stays the same through exec, and comes round again.
    for (int attempt = 1; !claim && errno == EBUSY && attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        char part[32];
        const int length = snprintf(part, sizeof part, "pid%" PRIu32, lp_process_id());
        if (attempt > 1) snprintf(part + length, sizeof part - (size_t)length, "-%d", attempt);
        if (lp_path_with(result, request->path, part))
            claim = lp_claim_take(result->text, LP_CLAIM_NEW);
    }
    return claim;
}

// ---- Pruning ----

typedef struct old_file {
    int64_t unix_ns;
    uint64_t bytes;
    char name[NAME_BYTES];
} old_file;

typedef struct old_files {
    const char *ending;
    LP_ARRAY(old_file) list;
} old_files;

// This is called before we write any, so a file with our own pid is an earlier process's.
static void list_if_old(void *self, const lp_folder_entry *entry) {
    old_files *files = self;
    const char *mark = strstr(entry->name, ".pid");
    const uint32_t pid = mark ? (uint32_t)strtoul(mark + strlen(".pid"), NULL, 10) : 0;
    if (pid == 0 || (pid != lp_process_id() && lp_thread_count(pid) > 0)) return;
    const char *ending = mark + strlen(".pid") + strspn(mark + strlen(".pid"), "0123456789-");
    if (files->ending && strcmp(ending, files->ending) != 0) return;
    old_file file = {entry->unix_ns, entry->bytes, ""};
    strncpy(file.name, entry->name, sizeof file.name - 1);
    (void)LP_PUSH(&files->list, file);
}

static int newest_first(const void *a, const void *b) {
    return LP_ORDER(((const old_file *)b)->unix_ns, ((const old_file *)a)->unix_ns);
}

void lp_prune(const char *folder, const char *prefix, const char *ending, size_t max_files,
              uint64_t max_bytes) {
    old_files files = {.ending = ending};
    lp_folder_visit(folder, prefix, list_if_old, &files);
    LP_SORT(&files.list, newest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < files.list.count; i++) {
        lp_path_text path;
        bytes += files.list.items[i].bytes;
        if ((i >= max_files || bytes > max_bytes) &&
            lp_path_format(&path, "%s/%s", folder, files.list.items[i].name))
            lp_file_remove(path.text);
    }
    LP_RELEASE(&files.list);
}
