// Naming files so that processes keep out of each other's, and clearing away old ones.

#ifndef LP_PATHS_H
#define LP_PATHS_H

#include "keep/keeper.h"

/// Puts `part` before the ending: run.lapse becomes run.PART.lapse.
bool lp_path_with(lp_path_text *result, const char *path, const char *part);

/// Cuts an absolute `path` down to its folder, and returns the file's name, which is still in
/// there.
char *lp_path_split(lp_path_text *path);

/// Claims the path that was asked for or, if that is another process's, a new one with our pid in
/// it.
lp_claim lp_path_claim(lp_path_text *result, const lp_job_request *request);

/// Of the files that are named PREFIX….pidN… after processes that are gone, removes the oldest
/// until the rest are within the caps. Unless it is null, `ending` must follow the pid.
void lp_prune(const char *folder, const char *prefix, const char *ending, size_t max_files,
              uint64_t max_bytes);

#endif
