#include "analyze/waits.h"

static bool is_lower(char letter) {
    return letter >= 'a' && letter <= 'z';
}

static bool is_upper(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

// Whatever the letter case, where a word starts: in GPUFence and fence_wait, and not in defence.
// One of `words` that starts with * may be anywhere. They end with a null.
static bool has_word(const lp_process *process, uint32_t site, const char *const *words) {
    const char *name = lp_process_text(process, site);
    for (const char *at = name; *at; at++) {
        const bool is_start = at == name || !(is_lower(at[-1]) || is_upper(at[-1])) ||
                              (is_upper(*at) && (is_lower(at[-1]) || is_lower(at[1])));
        for (const char *const *word = words; *word; word++) {
            const char *letter = *word + (**word == '*'), *own = at;
            while (*letter && (*own | 0x20) == *letter) letter++, own++;
            if (*letter == '\0' && (is_start || **word == '*')) return true;
        }
    }
    return false;
}

bool lp_is_named_like_waiting(const lp_process *process, uint32_t site) {
    static const char *const words[] = {"*wait", "idle", "*sleep", "barrier", NULL};
    return (site != 0 && process->sites.items[site].flags & LP_SITE_WAIT) ||
           has_word(process, site, words);
}

bool lp_is_named_like_any_wait(const lp_process *process, uint32_t site) {
    static const char *const words[] = {"present", "swap",   "acquire",  "fence",
                                        "vsync",   "finish", "*limiter", NULL};
    return lp_is_named_like_waiting(process, site) || has_word(process, site, words);
}
