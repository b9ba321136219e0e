// The Vulkan device calls that are watched: each one's name without "vk", its parameters after the
// first, its arguments likewise, and what is done about it. Structures that are only passed on are
// void, so that newer calls need no newer headers.

#ifndef LP_VULKAN_CALLS_H
#define LP_VULKAN_CALLS_H

// clang-format off

#define LP_U32S_3 uint32_t a, uint32_t b, uint32_t c
#define LP_BUFFER VkBuffer buffer, VkDeviceSize offset
#define LP_COUNTED LP_BUFFER, VkBuffer counts, VkDeviceSize place, uint32_t most, uint32_t stride
#define LP_UNSEEN_DRAW(X, name, parameters, arguments) X(name, parameters, arguments, count_unseen_draw(self), )
#define LP_WORK(X, name, parameters, arguments) X(name, parameters, arguments, start_passes(self), )

/// On a command buffer, with what to do before and after.
#define LP_VULKAN_COMMANDS(X) \
    X(CmdDraw, (uint32_t count, uint32_t times, uint32_t a, uint32_t b), (count, times, a, b), count_draw(self, count, times), ) \
    X(CmdDrawIndexed, (uint32_t count, uint32_t times, uint32_t a, int32_t b, uint32_t c), (count, times, a, b, c), count_draw(self, count, times), ) \
    X(CmdBindPipeline, (VkPipelineBindPoint point, VkPipeline pipeline), (point, pipeline), self->draws.binds++, ) \
    LP_UNSEEN_DRAW(X, CmdDrawIndirect, (LP_BUFFER, uint32_t a, uint32_t b), (buffer, offset, a, b)) \
    LP_UNSEEN_DRAW(X, CmdDrawIndexedIndirect, (LP_BUFFER, uint32_t a, uint32_t b), (buffer, offset, a, b)) \
    LP_UNSEEN_DRAW(X, CmdDrawIndirectCount, (LP_COUNTED), (buffer, offset, counts, place, most, stride)) \
    LP_UNSEEN_DRAW(X, CmdDrawIndexedIndirectCount, (LP_COUNTED), (buffer, offset, counts, place, most, stride)) \
    LP_UNSEEN_DRAW(X, CmdDrawIndirectByteCountEXT, (uint32_t a, uint32_t b, LP_BUFFER, uint32_t c, uint32_t d), (a, b, buffer, offset, c, d)) \
    LP_UNSEEN_DRAW(X, CmdDrawMultiEXT, (uint32_t count, const void *draws, LP_U32S_3), (count, draws, a, b, c)) \
    LP_UNSEEN_DRAW(X, CmdDrawMultiIndexedEXT, (uint32_t count, const void *draws, LP_U32S_3, const void *d), (count, draws, a, b, c, d)) \
    LP_UNSEEN_DRAW(X, CmdDrawMeshTasksEXT, (LP_U32S_3), (a, b, c)) \
    LP_UNSEEN_DRAW(X, CmdDrawMeshTasksIndirectEXT, (LP_BUFFER, uint32_t a, uint32_t b), (buffer, offset, a, b)) \
    LP_UNSEEN_DRAW(X, CmdDrawMeshTasksIndirectCountEXT, (LP_COUNTED), (buffer, offset, counts, place, most, stride)) \
    LP_WORK(X, CmdDispatch, (LP_U32S_3), (a, b, c)) \
    LP_WORK(X, CmdDispatchBase, (LP_U32S_3, uint32_t x, uint32_t y, uint32_t z), (a, b, c, x, y, z)) \
    LP_WORK(X, CmdDispatchIndirect, (LP_BUFFER), (buffer, offset)) \
    LP_WORK(X, CmdTraceRaysKHR, (const void *d, const void *e, const void *f, const void *g, LP_U32S_3), (d, e, f, g, a, b, c)) \
    LP_WORK(X, CmdBuildAccelerationStructuresKHR, (uint32_t count, const void *a, const void *b), (count, a, b)) \
    LP_WORK(X, CmdPipelineBarrier, (LP_U32S_3, uint32_t d, const void *e, uint32_t f, const void *g, uint32_t h, const void *i), (a, b, c, d, e, f, g, h, i)) \
    LP_WORK(X, CmdPipelineBarrier2, (const void *info), (info)) \
    LP_WORK(X, CmdCopyBuffer, (VkBuffer from, VkBuffer to, uint32_t count, const void *regions), (from, to, count, regions)) \
    LP_WORK(X, CmdCopyBuffer2, (const void *info), (info)) \
    LP_WORK(X, CmdCopyBufferToImage, (VkBuffer from, VkImage to, VkImageLayout layout, uint32_t count, const void *regions), (from, to, layout, count, regions)) \
    LP_WORK(X, CmdCopyBufferToImage2, (const void *info), (info)) \
    X(CmdBeginRenderPass, (const VkRenderPassBeginInfo *info, VkSubpassContents contents), (info, contents), begin_render_pass(self, info), begin_subpass(self, contents)) \
    X(CmdBeginRenderPass2, (const VkRenderPassBeginInfo *info, const VkSubpassBeginInfo *begin), (info, begin), begin_render_pass(self, info), begin_subpass(self, begin->contents)) \
    X(CmdBeginRendering, (const VkRenderingInfo *info), (info), begin_rendering(self, info), ) \
    X(CmdNextSubpass, (VkSubpassContents contents), (contents), end_subpass(self), begin_subpass(self, contents)) \
    X(CmdNextSubpass2, (const VkSubpassBeginInfo *begin, const void *end), (begin, end), end_subpass(self), begin_subpass(self, begin->contents)) \
    X(CmdEndRenderPass2, (const void *end), (end), end_subpass(self), end_render_pass(self)) \
    X(CmdEndRendering2EXT, (const void *end), (end), end_subpass(self), end_render_pass(self)) \
    X(CmdEndRendering2KHR, (const void *end), (end), end_subpass(self), end_render_pass(self)) \
    X(CmdBeginDebugUtilsLabelEXT, (const VkDebugUtilsLabelEXT *label), (label), , begin_label(self, label->pLabelName)) \
    X(CmdDebugMarkerBeginEXT, (const VkDebugMarkerMarkerInfoEXT *marker), (marker), , begin_label(self, marker->pMarkerName)) \
    X(CmdExecuteCommands, (uint32_t count, const VkCommandBuffer *secondaries), (count, secondaries), execute(self, secondaries, count), )

/// The same, for those with no other parameter.
#define LP_VULKAN_BARE_COMMANDS(X) \
    X(CmdEndRenderPass, end_subpass(self), end_render_pass(self)) \
    X(CmdEndRendering, end_subpass(self), end_render_pass(self)) \
    X(CmdEndDebugUtilsLabelEXT, end_label(self), ) \
    X(CmdDebugMarkerEndEXT, end_label(self), )

#define LP_PIPELINES uint32_t count, const void *infos, const void *allocator, void *made
#define LP_COMPILE(X, name, parameters, arguments) X(name, parameters, arguments, lp_begin_compiling("vk" #name))

/// On a device, with the scope that each gets.
#define LP_VULKAN_TIMED(X) \
    X(AcquireNextImageKHR, (VkSwapchainKHR chain, uint64_t timeout, VkSemaphore a, VkFence b, uint32_t *index), (chain, timeout, a, b, index), lapse_begin_named("driver: acquire image")) \
    X(AcquireNextImage2KHR, (const void *info, uint32_t *index), (info, index), lapse_begin_named("driver: acquire image")) \
    X(WaitForFences, (uint32_t count, const void *fences, VkBool32 all, uint64_t timeout), (count, fences, all, timeout), lapse_begin_named("driver: wait for fences")) \
    X(WaitSemaphores, (const void *info, uint64_t timeout), (info, timeout), lapse_begin_named("driver: wait for semaphores")) \
    X(WaitForPresentKHR, (VkSwapchainKHR chain, uint64_t id, uint64_t timeout), (chain, id, timeout), lapse_begin_named("driver: wait for present")) \
    X(AllocateMemory, (const void *info, const void *allocator, void *made), (info, allocator, made), lapse_begin_named("driver: allocate GPU memory")) \
    LP_COMPILE(X, CreateShaderModule, (const void *info, const void *allocator, void *made), (info, allocator, made)) \
    LP_COMPILE(X, CreateShadersEXT, (LP_PIPELINES), (count, infos, allocator, made)) \
    LP_COMPILE(X, CreateGraphicsPipelines, (VkPipelineCache cache, LP_PIPELINES), (cache, count, infos, allocator, made)) \
    LP_COMPILE(X, CreateComputePipelines, (VkPipelineCache cache, LP_PIPELINES), (cache, count, infos, allocator, made)) \
    LP_COMPILE(X, CreateRayTracingPipelinesKHR, (uint64_t deferred, VkPipelineCache cache, LP_PIPELINES), (deferred, cache, count, infos, allocator, made))

/// These have hooks that are written out.
#define LP_VULKAN_OTHERS(X) \
    X(DestroyDevice, ) X(DeviceWaitIdle, ) X(QueueWaitIdle, ) X(QueueSubmit, ) X(QueueSubmit2, ) X(QueuePresentKHR, ) \
    X(CreateRenderPass, ) X(CreateRenderPass2, ) X(CreateCommandPool, ) X(DestroyCommandPool, ) \
    X(AllocateCommandBuffers, ) X(FreeCommandBuffers, ) X(BeginCommandBuffer, ) X(EndCommandBuffer, )

#define LP_VULKAN_CALLS(X) LP_VULKAN_COMMANDS(X) LP_VULKAN_BARE_COMMANDS(X) LP_VULKAN_TIMED(X) LP_VULKAN_OTHERS(X)

// clang-format on

#endif
