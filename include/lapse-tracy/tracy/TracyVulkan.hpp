// Tracy's Vulkan zones, which record nothing here. lapse record times the GPU without them.

#ifndef LAPSE_TRACY_VULKAN_HPP
#define LAPSE_TRACY_VULKAN_HPP

#include "Tracy.hpp"

namespace tracy {
class VkCtx;
}
using TracyVkCtx = tracy::VkCtx *;

#define TracyVkContext(...) nullptr
#define TracyVkContextCalibrated(...) nullptr
#define TracyVkContextHostCalibrated(...) nullptr
#define TracyVkContextName(...)
#define TracyVkDestroy(...)
#define TracyVkCollect(...)
#define TracyVkCollectHost(...)
#define TracyVkZone(...)
#define TracyVkZoneC(...)
#define TracyVkZoneS(...)
#define TracyVkZoneCS(...)
#define TracyVkNamedZone(...)
#define TracyVkNamedZoneC(...)
#define TracyVkNamedZoneS(...)
#define TracyVkNamedZoneCS(...)
#define TracyVkZoneTransient(...)
#define TracyVkZoneTransientS(...)

#endif
