// The work to be timed: a fractal drawn in a render pass, and a glow added by a compute shader.
// Nothing in it is about lapse.

#ifndef SCENE_H
#define SCENE_H

#include "device.h"

typedef struct scene {
    VkDevice device;
    VkImage image;
    VkImageView view;
    VkSampler sampler;
    VkBuffer buffer;
    VkDeviceMemory image_memory, buffer_memory;
    void *pixels; ///< The buffer, mapped.
    VkRenderPass pass;
    VkFramebuffer target;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool descriptors;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline fractal, glow;
} scene;

void scene_create(scene *self, const device *owner);
void scene_destroy(scene *self);

void scene_begin_pass(const scene *self, VkCommandBuffer commands, VkSubpassContents contents);
/// Inside that pass.
void scene_draw(const scene *self, VkCommandBuffer commands, float time, uint32_t layers);
void scene_add_glow(const scene *self, VkCommandBuffer commands);

/// Makes all later work, and the host, wait for all earlier work.
void add_barrier(VkCommandBuffer commands);

#endif
