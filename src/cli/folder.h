// The files of a folder that the user named.

#ifndef LP_FOLDER_H
#define LP_FOLDER_H

#include "model/array.h"

typedef struct lp_folder {
    LP_ARRAY(char *) paths; ///< In order of name.
    size_t prefix_length;   ///< Of the part that they all begin with.
} lp_folder;

/// `path` may be null.
bool lp_is_folder(const char *path);

/// Lists what is not hidden and ends in one of `endings`, whatever the case, also in the folders
/// inside. `endings` ends with a null. On failure, prints a message. Release a zeroed `folder`
/// whatever the result.
bool lp_folder_list(lp_folder *folder, const char *path, const char *const *endings);
void lp_folder_release(lp_folder *folder);

#endif
