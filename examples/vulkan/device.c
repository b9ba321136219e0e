#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_DEVICES = 16 };

void must_succeed(VkResult result, const char *call) {
    if (result >= 0) return;
    fprintf(stderr, "%s failed with %d\n", call, (int)result);
    exit(1);
}

// Those of the instance, if `physical` is null.
static bool has_extension(VkPhysicalDevice physical, const char *name) {
    static VkExtensionProperties all[512];
    uint32_t count = COUNT(all);
    MUST(physical ? vkEnumerateDeviceExtensionProperties(physical, NULL, &count, all)
                  : vkEnumerateInstanceExtensionProperties(NULL, &count, all));
    while (count > 0 && strcmp(all[count - 1].extensionName, name) != 0) count--;
    return count > 0;
}

static bool create_instance(lapse_vulkan_desc *desc) {
    const char *labels = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    desc->has_debug_utils = has_extension(VK_NULL_HANDLE, labels);
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
        .enabledExtensionCount = desc->has_debug_utils, .ppEnabledExtensionNames = &labels};
    return vkCreateInstance(&info, NULL, &desc->instance) == VK_SUCCESS;
}

static bool choose_device(device *self, int number) {
    uint32_t count = MAX_DEVICES;
    VkPhysicalDevice all[MAX_DEVICES];
    if (vkEnumeratePhysicalDevices(self->desc.instance, &count, all) < 0) return false;
    for (uint32_t i = 0; i < count; i++) {
        VkQueueFamilyProperties families[16];
        uint32_t family_count = COUNT(families);
        vkGetPhysicalDeviceQueueFamilyProperties(all[i], &family_count, families);
        for (self->family = 0; self->family < family_count; self->family++) {
            const VkQueueFlags flags = families[self->family].queueFlags;
            if (flags & VK_QUEUE_GRAPHICS_BIT && flags & VK_QUEUE_COMPUTE_BIT) break;
        }
        self->desc.physical_device = all[i];
        if (self->family < family_count && number-- == 0) return true;
    }
    return false;
}

// lapse works without either of these, but places passes only with the first.
static void create_device(device *self) {
    lapse_vulkan_desc *desc = &self->desc;
    const char *extensions[2], *calibration = "VK_KHR_calibrated_timestamps";
    uint32_t count = 0;
    if (!has_extension(desc->physical_device, calibration))
        calibration = "VK_EXT_calibrated_timestamps";
    if (has_extension(desc->physical_device, calibration)) extensions[count++] = calibration;
    desc->has_host_query_reset = has_extension(desc->physical_device, "VK_EXT_host_query_reset");
    if (desc->has_host_query_reset) extensions[count++] = "VK_EXT_host_query_reset";

    const VkPhysicalDeviceHostQueryResetFeatures reset = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, .hostQueryReset = VK_TRUE};
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = self->family, .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     desc->has_host_query_reset ? &reset : NULL,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = count,
                                     .ppEnabledExtensionNames = extensions};
    MUST(vkCreateDevice(desc->physical_device, &info, NULL, &desc->device));
}

bool device_open(device *self, int number) {
    *self = (device){.desc.get_instance_proc_addr = vkGetInstanceProcAddr};
    if (!create_instance(&self->desc)) return false;
    if (!choose_device(self, number)) {
        vkDestroyInstance(self->desc.instance, NULL);
        return false;
    }
    create_device(self);
    vkGetPhysicalDeviceProperties(self->desc.physical_device, &self->properties);
    vkGetDeviceQueue(self->desc.device, self->family, 0, &self->queue);
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          self->family};
    MUST(vkCreateCommandPool(self->desc.device, &pool, NULL, &self->pool));
    return true;
}

void device_close(device *self) {
    vkDestroyCommandPool(self->desc.device, self->pool, NULL);
    vkDestroyDevice(self->desc.device, NULL);
    vkDestroyInstance(self->desc.instance, NULL);
}

VkCommandBuffer device_make_commands(const device *self, VkCommandBufferLevel level) {
    const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                              self->pool, level, 1};
    VkCommandBuffer commands;
    MUST(vkAllocateCommandBuffers(self->desc.device, &info, &commands));
    return commands;
}

VkDeviceMemory device_allocate(const device *self, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(self->desc.physical_device, &all);
    uint32_t type = 0;
    while (type + 1 < all.memoryTypeCount &&
           !(needs.memoryTypeBits >> type & 1 &&
             (all.memoryTypes[type].propertyFlags & flags) == flags))
        type++;
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                       type};
    VkDeviceMemory memory;
    MUST(vkAllocateMemory(self->desc.device, &info, NULL, &memory));
    return memory;
}
