// Tracy's C interface, recorded by lapse. Link lapse::tracy. docs/tracy.md says what becomes of
// each macro. Without TRACY_ENABLE they all vanish, and their arguments with them.

#ifndef LAPSE_TRACY_C_H
#define LAPSE_TRACY_C_H

#include <stddef.h>
#include <stdint.h>

#ifndef TracyFunction
#ifdef __cplusplus
#define TracyFunction __FUNCTION__
#else
#define TracyFunction __func__
#endif
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#define LAPSE_TRACY_PASTE_(a, b) a##b
#define TracyConcat(a, b) LAPSE_TRACY_PASTE_(a, b)

typedef const void *TracyCLockCtx;

enum TracyPlotFormatEnum {
    TracyPlotFormatNumber,
    TracyPlotFormatMemory,
    TracyPlotFormatPercentage,
    TracyPlotFormatWatt
};

#ifdef TRACY_ENABLE
#include "../common/lapse_tracy.h"
#define LAPSE_TRACY_(...) __VA_ARGS__
#define TracyCIsConnected lapse_is_enabled()
#define TracyCIsStarted 1
#else
typedef const void *TracyCZoneCtx;
#define LAPSE_TRACY_(...)
#define TracyCIsConnected 0
#define TracyCIsStarted 0
#endif

// Those end with a semicolon that do so in Tracy, since programs may leave it out.
// clang-format off

#define TracyCZoneN(ctx, name, active) LAPSE_TRACY_( \
    static lapse_site_ TracyConcat(lapse_site_of_, ctx) = {name, TracyFile, TracyLine, 0, 0}; \
    TracyCZoneCtx ctx = lapse_tracy_context_(lapse_tracy_begin_(&TracyConcat(lapse_site_of_, ctx), active));)
#define TracyCZone(ctx, active) TracyCZoneN(ctx, TracyFunction, active)
#define TracyCZoneNC(ctx, name, color, active) TracyCZoneN(ctx, name, ((void)(color), active))
#define TracyCZoneC(ctx, color, active) TracyCZoneNC(ctx, TracyFunction, color, active)
#define TracyCZoneS(ctx, depth, active) TracyCZoneC(ctx, depth, active)
#define TracyCZoneNS(ctx, name, depth, active) TracyCZoneNC(ctx, name, depth, active)
#define TracyCZoneCS(ctx, color, depth, active) TracyCZoneC(ctx, color, ((void)(depth), active))
#define TracyCZoneNCS(ctx, name, color, depth, active) TracyCZoneNC(ctx, name, color, ((void)(depth), active))
#define TracyCZoneEnd(ctx) LAPSE_TRACY_(___tracy_emit_zone_end(ctx);)
#define TracyCZoneText(ctx, txt, size) LAPSE_TRACY_(___tracy_emit_zone_text(ctx, txt, size);)
#define TracyCZoneName(ctx, txt, size) LAPSE_TRACY_(___tracy_emit_zone_name(ctx, txt, size);)
#define TracyCZoneValue(ctx, value) LAPSE_TRACY_(___tracy_emit_zone_value(ctx, value);)

#define TracyCFrameMark TracyCFrameMarkNamed(LAPSE_NULL_)
#define TracyCFrameMarkNamed(name) LAPSE_TRACY_(___tracy_emit_frame_mark(name);)
#define TracyCFrameMarkStart(name) LAPSE_TRACY_(___tracy_emit_frame_mark_start(name);)
#define TracyCFrameMarkEnd(name) LAPSE_TRACY_(___tracy_emit_frame_mark_end(name);)

#define TracyCPlot(name, val) LAPSE_TRACY_(___tracy_emit_plot(name, val);)
#define TracyCPlotF(name, val) LAPSE_TRACY_(___tracy_emit_plot_float(name, val);)
#define TracyCPlotI(name, val) LAPSE_TRACY_(___tracy_emit_plot_int(name, val);)

#define TracyCMessage(txt, size) LAPSE_TRACY_(lapse_tracy_message_(txt, size);)
#define TracyCMessageL(txt) LAPSE_TRACY_(lapse_mark_named(txt);)
#define TracyCMessageC(txt, size, color) TracyCMessage(txt, ((void)(color), size))
#define TracyCMessageLC(txt, color) TracyCMessageL(((void)(color), txt))
#define TracyCMessageCS(txt, size, color, depth) TracyCMessageC(txt, size, ((void)(depth), color))
#define TracyCMessageLCS(txt, color, depth) TracyCMessageLC(txt, ((void)(depth), color))
#define TracyCMessageS TracyCMessageC
#define TracyCMessageLS TracyCMessageLC
#define TracyCAppInfo(txt, size) LAPSE_TRACY_(lapse_tracy_app_info_(txt, size);)

#define TracyCSetThreadName(name) LAPSE_TRACY_(lapse_thread_name(name);)
#define TracyCFiberEnter(fiber) LAPSE_TRACY_(lapse_fiber_switch(lapse_fiber_for(fiber));)
#define TracyCFiberLeave LAPSE_TRACY_(lapse_fiber_switch(LAPSE_NULL_);)

// Not recorded. The arguments are still evaluated.
#define LAPSE_TRACY_USE_(a) LAPSE_TRACY_((void)(a))
#define LAPSE_TRACY_USE2_(a, b) LAPSE_TRACY_USE_(((void)(a), b))
#define LAPSE_TRACY_USE3_(a, b, c) LAPSE_TRACY_USE2_(((void)(a), b), c)
#define LAPSE_TRACY_USE4_(a, b, c, d) LAPSE_TRACY_USE3_(((void)(a), b), c, d)
#define LAPSE_TRACY_USE5_(a, b, c, d, e) LAPSE_TRACY_USE4_(((void)(a), b), c, d, e)
#define TracyCZoneColor(ctx, color) LAPSE_TRACY_(LAPSE_TRACY_USE2_(ctx, color);)
#define TracyCFrameImage(image, width, height, offset, flip) LAPSE_TRACY_(LAPSE_TRACY_USE5_(image, width, height, offset, flip);)
#define TracyCPlotConfig(name, type, step, fill, color) LAPSE_TRACY_(LAPSE_TRACY_USE5_(name, type, step, fill, color);)
#define TracyCAlloc LAPSE_TRACY_USE2_
#define TracyCAllocN LAPSE_TRACY_USE3_
#define TracyCAllocS LAPSE_TRACY_USE3_
#define TracyCAllocNS LAPSE_TRACY_USE4_
#define TracyCFree LAPSE_TRACY_USE_
#define TracyCFreeN LAPSE_TRACY_USE2_
#define TracyCFreeS LAPSE_TRACY_USE2_
#define TracyCFreeNS LAPSE_TRACY_USE3_
#define TracyCMemoryDiscard(name) LAPSE_TRACY_(LAPSE_TRACY_USE_(name);)
#define TracyCMemoryDiscardS LAPSE_TRACY_USE2_
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureFree TracyCFree
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureFreeNS TracyCFreeNS
#define TracyCSecureMemoryDiscard TracyCMemoryDiscard
#define TracyCSecureMemoryDiscardS TracyCMemoryDiscardS
#define TracyCLockAnnounce(lock) LAPSE_TRACY_((lock) = LAPSE_NULL_;)
#define TracyCLockTerminate(lock) LAPSE_TRACY_(LAPSE_TRACY_USE_(lock);)
#define TracyCLockBeforeLock(lock) LAPSE_TRACY_(LAPSE_TRACY_USE_(lock);)
#define TracyCLockAfterLock(lock) LAPSE_TRACY_(LAPSE_TRACY_USE_(lock);)
#define TracyCLockAfterUnlock(lock) LAPSE_TRACY_(LAPSE_TRACY_USE_(lock);)
#define TracyCLockAfterTryLock(lock, acquired) LAPSE_TRACY_(LAPSE_TRACY_USE2_(lock, acquired);)
#define TracyCLockMark(lock) LAPSE_TRACY_(LAPSE_TRACY_USE_(lock);)
#define TracyCLockCustomName(lock, name, size) LAPSE_TRACY_(LAPSE_TRACY_USE3_(lock, name, size);)
#define TracyCBeginSamplingProfiling() 0
#define TracyCEndSamplingProfiling()

// clang-format on

#endif
