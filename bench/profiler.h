// One set of macros over each profiler, so that all of them run the same probe.

#ifndef BENCH_PROFILER_H
#define BENCH_PROFILER_H

#if defined(BENCH_TRACY)

#include <tracy/Tracy.hpp>
#define PROFILER_START() ((void)0)
#define SCOPE(name) ZoneScopedN(name)
#define NAMED_SCOPE(text) ZoneTransientN(zone, text, true)
#define COUNTER(name, value) TracyPlot(name, (double)(value))
#define FRAME() FrameMark
#define SWITCH_OFF() (is_on = false)
#define SWITCHABLE_SCOPE(name) ZoneNamedN(zone, name, is_on)
static volatile bool is_on = true;

#elif defined(BENCH_MICROPROFILE)

#include <microprofile.h>
#define PROFILER_START() \
    (MicroProfileOnThreadCreate("main"), MicroProfileSetEnableAllGroups(1), FRAME())
#define SCOPE(name) MICROPROFILE_SCOPEI("bench", name, 0)
#define NAMED_SCOPE(text)          \
    MicroProfileScopeHandler zone( \
        MicroProfileGetToken("bench", text, 0, MicroProfileTokenTypeCpu, 0))
#define COUNTER(name, value) MICROPROFILE_COUNTER_SET(name, value)
#define FRAME() MicroProfileFlip(nullptr)
#define SWITCH_OFF() (MicroProfileSetEnableAllGroups(0), FRAME())
#define SWITCHABLE_SCOPE(name) SCOPE(name)

#else

#include "gpu_probe.h"
#include <lapse/collect.h>
#include <lapse/opengl.h>
#include <lapse/overlay.h>
#define BENCH_LAPSE
#define PROFILER_START() ((void)0)
#define SCOPE(name) LAPSE_SCOPE(name)
#define NAMED_SCOPE(text) lapse_end(lapse_begin_named(text))
#define COUNTER(name, value) LAPSE_COUNTER(name, value)
#define FRAME() lapse_frame()
#define SWITCH_OFF() lapse_set_enabled(false)
#define SWITCHABLE_SCOPE(name) SCOPE(name)

#endif

#endif
