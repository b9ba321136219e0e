// Naming threads, which Tracy offers even without TRACY_ENABLE.

#ifndef LAPSE_TRACY_SYSTEM_HPP
#define LAPSE_TRACY_SYSTEM_HPP

#include "../tracy/TracyC.h"

namespace tracy {

inline void SetThreadName(const char *name) {
    static_cast<void>(name);
    TracyCSetThreadName(name)
}

inline void SetThreadNameWithHint(const char *name, int32_t /* group */) {
    SetThreadName(name);
}

} // namespace tracy

#endif
