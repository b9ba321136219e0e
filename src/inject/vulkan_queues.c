// Submitting, presenting, and the calls that may keep a thread waiting.

#include "inject/vulkan_layer.h"

// A device that never presents has no frames at which to take its results.
static void before_submitting(const lp_device *device, const lp_draws *draws) {
    lp_draws_hand_in(draws);
    if (LP_PEEK(&device->frames) == 0) lapse_gpu_poll(device->gpu);
    if (device->gpu && lp_program_times_gpu()) lapse_gpu_set_enabled(device->gpu, false);
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits,
                            VkFence fence) {
    const lp_device *device = lp_device_of(queue);
    lp_draws draws = {.lacks_triangles = true};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t at = 0; at < submits[i].commandBufferCount; at++)
            lp_draws_add(&draws, &lp_commands_of(submits[i].pCommandBuffers[at])->draws);
    }
    before_submitting(device, &draws);
    lapse_vulkan_submit(device->gpu, queue, count, submits);
    LAPSE_GUARD(lapse_begin_named("driver: submit"));
    return LP_NEXT(device, QueueSubmit)(queue, count, submits, fence);
}

static VkResult QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits,
                             VkFence fence) {
    const lp_device *device = lp_device_of(queue);
    lp_draws draws = {.lacks_triangles = true};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t at = 0; at < submits[i].commandBufferInfoCount; at++)
            lp_draws_add(&draws,
                         &lp_commands_of(submits[i].pCommandBufferInfos[at].commandBuffer)->draws);
    }
    before_submitting(device, &draws);
    lapse_vulkan_submit2(device->gpu, queue, count, submits);
    LAPSE_GUARD(lapse_begin_named("driver: submit"));
    return LP_NEXT(device, QueueSubmit2)(queue, count, submits, fence);
}

// It is a frame even if the window has changed and nothing was shown: the work was done.
static VkResult QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
    lp_device *device = lp_device_of(queue);
    const lapse_scope scope = lapse_begin_named("driver: present");
    const VkResult result = LP_NEXT(device, QueuePresentKHR)(queue, info);
    lapse_end(scope);
    const uint64_t frames = lp_present((uint64_t)info->pSwapchains[0]);
    if (atomic_exchange(&device->frames, frames) != frames) lapse_gpu_start_frame(device->gpu);
    return result;
}

static VkResult QueueWaitIdle(VkQueue queue) {
    LAPSE_GUARD(lapse_begin_named("driver: wait until idle"));
    return LP_NEXT(lp_device_of(queue), QueueWaitIdle)(queue);
}

static VkResult DeviceWaitIdle(VkDevice handle) {
    LAPSE_GUARD(lapse_begin_named("driver: wait until idle"));
    return LP_NEXT(lp_device_of(handle), DeviceWaitIdle)(handle);
}

// NOLINTBEGIN(bugprone-macro-parentheses): they are lists.
#define TIMED(name, parameters, arguments, begin)                                                \
    static VkResult name(VkDevice handle, LP_SPREAD parameters) {                                \
        const PFN_vkVoidFunction next = lp_device_of(handle)->next[LP_VK_##name];                \
        LAPSE_GUARD(begin);                                                                      \
        return ((VkResult(*)(VkDevice, LP_SPREAD parameters))next)(handle, LP_SPREAD arguments); \
    }
// NOLINTEND(bugprone-macro-parentheses)

LP_VULKAN_TIMED(TIMED)

void lp_add_queue_hooks(PFN_vkVoidFunction *hooks) {
    LP_VULKAN_TIMED(LP_ADD_HOOK)
    LP_ADD_HOOK(QueueSubmit, )
    LP_ADD_HOOK(QueueSubmit2, )
    LP_ADD_HOOK(QueuePresentKHR, )
    LP_ADD_HOOK(QueueWaitIdle, )
    LP_ADD_HOOK(DeviceWaitIdle, )
}
