// Timing Vulkan: all that lapse needs is in this file.

#include "../renderer.h"
#include "scene.h"

#include <stdlib.h>
#include <string.h>

enum { IN_FLIGHT = 2 };

struct renderer {
    device device;
    scene scene;
    lapse_gpu *gpu;
    VkCommandBuffer commands[IN_FLIGHT];
    VkFence fences[IN_FLIGHT];
    unsigned frame;
};

renderer *renderer_create(int number) {
    renderer *self = calloc(1, sizeof *self);
    if (!self || !device_open(&self->device, number)) {
        free(self);
        return NULL;
    }
    scene_create(&self->scene, &self->device);
    const VkFenceCreateInfo signalled = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, NULL,
                                         VK_FENCE_CREATE_SIGNALED_BIT};
    for (int i = 0; i < IN_FLIGHT; i++) {
        self->commands[i] = device_make_commands(&self->device, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        MUST(vkCreateFence(self->scene.device, &signalled, NULL, &self->fences[i]));
    }

    lapse_vulkan_create(&self->device.desc, &self->gpu); // NULL, if it fails, is fine to go on with
    lapse_gpu_name_queue(self->gpu, self->device.queue, "graphics");
    return self;
}

// Mesa's software driver holds a timestamp back until the work after it has been done too.
static void after_opening_timestamp(const renderer *self, VkCommandBuffer commands) {
    if (self->device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) add_barrier(commands);
}

static void draw_scene(const renderer *self, lapse_gpu_context parent, VkCommandBuffer commands,
                       int load) {
    LAPSE_GPU_PASS(lapse_gpu_child(parent, "scene"), LAPSE_GPU_RASTER, commands);
    after_opening_timestamp(self, commands);
    scene_begin_pass(&self->scene, commands, VK_SUBPASS_CONTENTS_INLINE);
    scene_draw(&self->scene, commands, (float)self->frame / 30, (uint32_t)load);
    vkCmdEndRenderPass(commands);
}

// The context "post" has no timer of its own, so it totals its children.
static void post_process(const renderer *self, lapse_gpu_context post, VkCommandBuffer commands) {
    LAPSE_GPU_PASS(lapse_gpu_child(post, "glow"), LAPSE_GPU_COMPUTE, commands);
    after_opening_timestamp(self, commands);
    scene_add_glow(&self->scene, commands);
}

void renderer_draw(renderer *self, int load) {
    VkCommandBuffer commands = self->commands[++self->frame % IN_FLIGHT];
    VkFence fence = self->fences[self->frame % IN_FLIGHT];
    LAPSE_BEGIN(wait, "wait for the GPU");
    MUST(vkWaitForFences(self->scene.device, 1, &fence, VK_TRUE, UINT64_MAX));
    MUST(vkResetFences(self->scene.device, 1, &fence));
    LAPSE_END(wait);
    const lapse_gpu_context root = lapse_gpu_start_frame(self->gpu);

    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    MUST(vkBeginCommandBuffer(commands, &begin));
    lapse_vulkan_begin_commands(self->gpu, commands, self->device.family, begin.flags);
    draw_scene(self, root, commands, load);
    post_process(self, lapse_gpu_child(root, "post"), commands);
    lapse_gpu_end_commands(self->gpu, commands);
    MUST(vkEndCommandBuffer(commands));

    LAPSE_SCOPE("submit");
    const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                 .pCommandBuffers = &commands};
    lapse_vulkan_submit(self->gpu, self->device.queue, 1, &submit);
    MUST(vkQueueSubmit(self->device.queue, 1, &submit, fence));
}

void renderer_finish(renderer *self) {
    MUST(vkWaitForFences(self->scene.device, IN_FLIGHT, self->fences, VK_TRUE, UINT64_MAX));
}

void renderer_destroy(renderer *self) {
    renderer_finish(self);
    lapse_gpu_destroy(self->gpu);
    for (int i = 0; i < IN_FLIGHT; i++) vkDestroyFence(self->scene.device, self->fences[i], NULL);
    scene_destroy(&self->scene);
    device_close(&self->device);
    free(self);
}

const char *renderer_name(const renderer *self) {
    return self->device.properties.deviceName;
}

lapse_gpu *renderer_gpu(const renderer *self) {
    return self->gpu;
}

void renderer_read(renderer *self, uint8_t pixels[HEIGHT][WIDTH][4]) {
    memcpy(pixels, self->scene.pixels, sizeof(uint8_t[HEIGHT][WIDTH][4]));
}
