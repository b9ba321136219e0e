// A Vulkan device with one queue, and whatever it has that helps timing.

#ifndef DEVICE_H
#define DEVICE_H

#include <lapse/vulkan.h>

/// An example gives up at the first failure.
#define MUST(call) must_succeed(call, #call)
void must_succeed(VkResult result, const char *call);

typedef struct device {
    lapse_vulkan_desc desc; ///< Holds the handles.
    VkPhysicalDeviceProperties properties;
    uint32_t family;
    VkQueue queue;
    VkCommandPool pool;
} device;

/// False if the system has no such device.
bool device_open(device *self, int number);
void device_close(device *self);

VkCommandBuffer device_make_commands(const device *self, VkCommandBufferLevel level);
VkDeviceMemory device_allocate(const device *self, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags flags);

#endif
