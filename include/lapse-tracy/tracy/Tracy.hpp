// Tracy's C++ interface, recorded by lapse. Link lapse::tracy. docs/tracy.md says what becomes of
// each macro. Without TRACY_ENABLE they all vanish, and their arguments with them.

#ifndef LAPSE_TRACY_HPP
#define LAPSE_TRACY_HPP

#include "../common/TracyColor.hpp"
#include "../common/TracySystem.hpp"
#include "TracyC.h"

#ifdef TRACY_ENABLE

#include <stdarg.h>
#include <stdio.h>

#ifdef __GNUC__
#define LAPSE_TRACY_SIGNATURE_ __PRETTY_FUNCTION__
#define LAPSE_TRACY_PRINTF_ __attribute__((format(printf, 3, 4)))
#define LAPSE_TRACY_MAY_SHADOW_(...)                                                           \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"") __VA_ARGS__; \
    _Pragma("GCC diagnostic pop")
#else
#define LAPSE_TRACY_SIGNATURE_ __FUNCTION__
#define LAPSE_TRACY_PRINTF_
#define LAPSE_TRACY_MAY_SHADOW_(...) __VA_ARGS__;
#endif

namespace tracy {

enum class PlotFormatType : uint8_t { Number, Memory, Percentage, Watt };

LAPSE_TRACY_PRINTF_ inline void lapse_format_(void (*annotate)(lapse_scope, const char *),
                                              lapse_scope scope, const char *format, ...) {
    if (scope.token == 0) return;
    lapse_tracy_text_ text;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(text.bytes, sizeof text.bytes, format, arguments) >= 0)
        annotate(scope, text.bytes);
    va_end(arguments);
}

class ScopedZone {
  public:
    LAPSE_FORCE_ explicit ScopedZone(lapse_scope opened) : scope(opened) {}
    LAPSE_FORCE_ ~ScopedZone() {
        lapse_end(scope);
    }
    ScopedZone(const ScopedZone &) = delete;
    ScopedZone &operator=(const ScopedZone &) = delete;

    void Text(const char *text, size_t size) const {
        lapse_tracy_annotate_(lapse_text, scope, text, size);
    }
    void Name(const char *text, size_t size) const {
        lapse_tracy_annotate_(lapse_rename, scope, text, size);
    }
    template <typename... T> void TextFmt(const char *format, T... values) const {
        lapse_format_(lapse_text, scope, format, values...);
    }
    template <typename... T> void NameFmt(const char *format, T... values) const {
        lapse_format_(lapse_rename, scope, format, values...);
    }
    void Value(uint64_t value) const {
        lapse_number(scope, static_cast<double>(value));
    }
    void Color(uint32_t /* color */) const {}
    bool IsActive() const {
        return scope.token != 0;
    }

    const lapse_scope scope;
};

LAPSE_FORCE_ inline lapse_scope lapse_transient_(const char *name, bool active) {
    return active ? lapse_begin_named(name) : lapse_scope();
}

constexpr const char *lapse_either_(const char *name, const char *otherwise) {
    return name ? name : otherwise;
}

template <typename T> LAPSE_FORCE_ inline void lapse_plot_(const char *name, const T &value) {
    lapse_counter_named(name, static_cast<double>(value));
}

inline void StartupProfiler() {}
inline void ShutdownProfiler() {}

} // namespace tracy

#else
#define LAPSE_TRACY_MAY_SHADOW_(...)
#endif

// clang-format off

#define LAPSE_TRACY_ZONE_(var, name, flags, signature, active) LAPSE_TRACY_( \
    constexpr const char *TracyConcat(lapse_name_must_be_constant_, var) = name; \
    static lapse_method_site_ TracyConcat(lapse_site_of_, var) = { \
        {TracyConcat(lapse_name_must_be_constant_, var), TracyFile, TracyLine, LAPSE_SITE_BLOCK_ | (flags), 0}, signature}; \
    tracy::ScopedZone var(lapse_tracy_begin_(&TracyConcat(lapse_site_of_, var).site, active)))
#define LAPSE_TRACY_AND_(unused, value) (static_cast<void>(unused), value)

#define ZoneNamed(var, active) LAPSE_TRACY_ZONE_(var, TracyFunction, LAPSE_SITE_METHOD_, LAPSE_TRACY_SIGNATURE_, active)
#define ZoneNamedN(var, name, active) LAPSE_TRACY_ZONE_(var, tracy::lapse_either_(name, TracyFunction), 0, nullptr, active)
#define ZoneNamedC(var, color, active) ZoneNamed(var, LAPSE_TRACY_AND_(color, active))
#define ZoneNamedNC(var, name, color, active) ZoneNamedN(var, name, LAPSE_TRACY_AND_(color, active))
#define ZoneNamedCS(var, color, depth, active) ZoneNamedC(var, color, LAPSE_TRACY_AND_(depth, active))
#define ZoneNamedNCS(var, name, color, depth, active) ZoneNamedNC(var, name, color, LAPSE_TRACY_AND_(depth, active))
#define ZoneNamedS ZoneNamedC
#define ZoneNamedNS ZoneNamedNC

#define ZoneTransientN(var, name, active) LAPSE_TRACY_(tracy::ScopedZone var(tracy::lapse_transient_(name, active)))
#define ZoneTransientNC(var, name, color, active) ZoneTransientN(var, name, LAPSE_TRACY_AND_(color, active))
#define ZoneTransientNS ZoneTransientNC
#define ZoneTransient(var, active) ZoneTransientN(var, TracyFunction, active)
#define ZoneTransientS(var, depth, active) ZoneTransientNS(var, TracyFunction, depth, active)

#define ZoneScoped LAPSE_TRACY_MAY_SHADOW_(ZoneNamed(___tracy_scoped_zone, true))
#define ZoneScopedN(name) LAPSE_TRACY_MAY_SHADOW_(ZoneNamedN(___tracy_scoped_zone, name, true))
#define ZoneScopedC(color) LAPSE_TRACY_MAY_SHADOW_(ZoneNamedC(___tracy_scoped_zone, color, true))
#define ZoneScopedNC(name, color) LAPSE_TRACY_MAY_SHADOW_(ZoneNamedNC(___tracy_scoped_zone, name, color, true))
#define ZoneScopedCS(color, depth) ZoneScopedC(LAPSE_TRACY_AND_(depth, color))
#define ZoneScopedNCS(name, color, depth) ZoneScopedNC(name, LAPSE_TRACY_AND_(depth, color))
#define ZoneScopedS ZoneScopedC
#define ZoneScopedNS ZoneScopedNC

#define ZoneTextV(var, txt, size) LAPSE_TRACY_((var).Text(txt, size))
#define ZoneNameV(var, txt, size) LAPSE_TRACY_((var).Name(txt, size))
#define ZoneTextVF(var, ...) LAPSE_TRACY_(tracy::lapse_format_(lapse_text, (var).scope, __VA_ARGS__))
#define ZoneNameVF(var, ...) LAPSE_TRACY_(tracy::lapse_format_(lapse_rename, (var).scope, __VA_ARGS__))
#define ZoneValueV(var, value) LAPSE_TRACY_((var).Value(value))
#define ZoneColorV(var, color) LAPSE_TRACY_((var).Color(color))
#define ZoneIsActiveV(var) (LAPSE_TRACY_((var).IsActive() ||) false)
#define ZoneText(txt, size) ZoneTextV(___tracy_scoped_zone, txt, size)
#define ZoneName(txt, size) ZoneNameV(___tracy_scoped_zone, txt, size)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneColor(color) ZoneColorV(___tracy_scoped_zone, color)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)

#define FrameMark FrameMarkNamed(nullptr)
#define FrameMarkNamed(name) LAPSE_TRACY_(___tracy_emit_frame_mark(name))
#define FrameMarkStart(name) LAPSE_TRACY_(___tracy_emit_frame_mark_start(name))
#define FrameMarkEnd(name) LAPSE_TRACY_(___tracy_emit_frame_mark_end(name))

#define TracyPlot(name, val) LAPSE_TRACY_(tracy::lapse_plot_(name, +(val)))

#define TracyMessage(txt, size) LAPSE_TRACY_(lapse_tracy_message_(txt, size))
#define TracyMessageL(txt) LAPSE_TRACY_(lapse_mark_named(txt))
#define TracyMessageC(txt, size, color) TracyMessage(txt, LAPSE_TRACY_AND_(color, size))
#define TracyMessageLC(txt, color) TracyMessageL(LAPSE_TRACY_AND_(color, txt))
#define TracyMessageCS(txt, size, color, depth) TracyMessageC(txt, size, LAPSE_TRACY_AND_(depth, color))
#define TracyMessageLCS(txt, color, depth) TracyMessageLC(txt, LAPSE_TRACY_AND_(depth, color))
#define TracyMessageS TracyMessageC
#define TracyMessageLS TracyMessageLC
#define TracyAppInfo(txt, size) LAPSE_TRACY_(lapse_tracy_app_info_(txt, size))
#define TracySetProgramName(name) LAPSE_TRACY_(lapse_label("program", name))

#define TracyFiberEnter(fiber) LAPSE_TRACY_(lapse_fiber_switch(lapse_fiber_for(fiber)))
#define TracyFiberEnterHint(fiber, group) TracyFiberEnter(LAPSE_TRACY_AND_(group, fiber))
#define TracyFiberLeave LAPSE_TRACY_(lapse_fiber_switch(nullptr))

#define TracyIsConnected (TracyCIsConnected != 0)
#define TracyIsStarted (TracyCIsStarted != 0)
#define TracyNoop

// Not recorded. A lock is the plain lock, and the others' arguments are still evaluated.
#define TracyLockable(type, var) type var
#define TracyLockableN(type, var, description) type var
#define LockableBase(type) type
#define TracySharedLockable TracyLockable
#define TracySharedLockableN TracyLockableN
#define SharedLockableBase LockableBase
#define LockMark(var) static_cast<void>(var)
#define LockableName LAPSE_TRACY_USE3_
#define FrameImage LAPSE_TRACY_USE5_
#define TracyPlotConfig LAPSE_TRACY_USE5_
#define TracyParameterRegister LAPSE_TRACY_USE2_
#define TracyParameterSetup LAPSE_TRACY_USE4_
#define TracySourceCallbackRegister LAPSE_TRACY_USE2_
#define TracyMemoryDiscard LAPSE_TRACY_USE_
#define TracySecureMemoryDiscard LAPSE_TRACY_USE_
#define TracyAlloc TracyCAlloc
#define TracyAllocN TracyCAllocN
#define TracyAllocS TracyCAllocS
#define TracyAllocNS TracyCAllocNS
#define TracyFree TracyCFree
#define TracyFreeN TracyCFreeN
#define TracyFreeS TracyCFreeS
#define TracyFreeNS TracyCFreeNS
#define TracyMemoryDiscardS TracyCMemoryDiscardS
#define TracySecureAlloc TracyCSecureAlloc
#define TracySecureAllocN TracyCSecureAllocN
#define TracySecureAllocS TracyCSecureAllocS
#define TracySecureAllocNS TracyCSecureAllocNS
#define TracySecureFree TracyCSecureFree
#define TracySecureFreeN TracyCSecureFreeN
#define TracySecureFreeS TracyCSecureFreeS
#define TracySecureFreeNS TracyCSecureFreeNS
#define TracySecureMemoryDiscardS TracyCSecureMemoryDiscardS

// clang-format on

#endif
