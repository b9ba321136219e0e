// Tracy's OpenGL zones, which record nothing here. lapse record times the GPU without them.

#ifndef LAPSE_TRACY_OPENGL_HPP
#define LAPSE_TRACY_OPENGL_HPP

#include "Tracy.hpp"

#define TracyGpuContext
#define TracyGpuCollect
#define TracyGpuContextName(...)
#define TracyGpuZone(...)
#define TracyGpuZoneC(...)
#define TracyGpuZoneS(...)
#define TracyGpuZoneCS(...)
#define TracyGpuNamedZone(...)
#define TracyGpuNamedZoneC(...)
#define TracyGpuNamedZoneS(...)
#define TracyGpuNamedZoneCS(...)
#define TracyGpuZoneTransient(...)
#define TracyGpuZoneTransientS(...)

#endif
