#include "scene.h"

#include "../renderer.h"

#include "glow.comp.h"
#include "julia.frag.h"
#include "screen.vert.h"

static const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;

static void create_image(scene *self, const device *owner) {
    const VkImageCreateInfo image = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                     .imageType = VK_IMAGE_TYPE_2D,
                                     .format = format,
                                     .extent = {WIDTH, HEIGHT, 1},
                                     .mipLevels = 1,
                                     .arrayLayers = 1,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,
                                     .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                              VK_IMAGE_USAGE_SAMPLED_BIT};
    VkMemoryRequirements needs;
    MUST(vkCreateImage(self->device, &image, NULL, &self->image));
    vkGetImageMemoryRequirements(self->device, self->image, &needs);
    self->image_memory = device_allocate(owner, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    MUST(vkBindImageMemory(self->device, self->image, self->image_memory, 0));

    const VkImageViewCreateInfo view = {
        VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = self->image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    const VkSamplerCreateInfo sampler = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
    MUST(vkCreateImageView(self->device, &view, NULL, &self->view));
    MUST(vkCreateSampler(self->device, &sampler, NULL, &self->sampler));
}

static void create_buffer(scene *self, const device *owner) {
    const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .size = sizeof(uint32_t[HEIGHT][WIDTH]),
                                       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkMemoryRequirements needs;
    MUST(vkCreateBuffer(self->device, &buffer, NULL, &self->buffer));
    vkGetBufferMemoryRequirements(self->device, self->buffer, &needs);
    self->buffer_memory = device_allocate(
        owner, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    MUST(vkBindBufferMemory(self->device, self->buffer, self->buffer_memory, 0));
    MUST(vkMapMemory(self->device, self->buffer_memory, 0, VK_WHOLE_SIZE, 0, &self->pixels));
}

static void create_pass(scene *self) {
    const VkAttachmentDescription attachment = {.format = format,
                                                .samples = VK_SAMPLE_COUNT_1_BIT,
                                                .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                                .finalLayout =
                                                    VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    const VkAttachmentReference colour = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    const VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
    const VkPipelineStageFlags drawing = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                               computing = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkAccessFlags written = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
    const VkSubpassDependency dependencies[] = {
        {VK_SUBPASS_EXTERNAL, 0, computing | drawing, drawing, written,
         written | VK_ACCESS_COLOR_ATTACHMENT_READ_BIT, 0},
        {0, VK_SUBPASS_EXTERNAL, drawing, computing, written, VK_ACCESS_SHADER_READ_BIT, 0}};
    const VkRenderPassCreateInfo pass = {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                         NULL,
                                         0,
                                         1,
                                         &attachment,
                                         1,
                                         &subpass,
                                         2,
                                         dependencies};
    MUST(vkCreateRenderPass(self->device, &pass, NULL, &self->pass));
    const VkFramebufferCreateInfo target = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                            NULL,
                                            0,
                                            self->pass,
                                            1,
                                            &self->view,
                                            WIDTH,
                                            HEIGHT,
                                            1};
    MUST(vkCreateFramebuffer(self->device, &target, NULL, &self->target));
}

static void create_bindings(scene *self) {
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1},
                                          {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}};
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, sizes[0].type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, sizes[1].type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    const VkDescriptorSetLayoutCreateInfo set_layout = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, 2, bindings};
    const VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 2, sizes};
    MUST(vkCreateDescriptorSetLayout(self->device, &set_layout, NULL, &self->set_layout));
    MUST(vkCreateDescriptorPool(self->device, &pool, NULL, &self->descriptors));
    const VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                             self->descriptors, 1, &self->set_layout};
    MUST(vkAllocateDescriptorSets(self->device, &set, &self->set));

    const VkDescriptorImageInfo image = {self->sampler, self->view,
                                         VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    const VkDescriptorBufferInfo buffer = {self->buffer, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet writes[] = {{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, NULL, self->set,
                                            0, 0, 1, sizes[0].type, &image, NULL, NULL},
                                           {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, NULL, self->set,
                                            1, 0, 1, sizes[1].type, NULL, &buffer, NULL}};
    vkUpdateDescriptorSets(self->device, 2, writes, 0, NULL);

    const VkPushConstantRange time = {VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(float)};
    const VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &self->set_layout, 1, &time};
    MUST(vkCreatePipelineLayout(self->device, &layout, NULL, &self->layout));
}

static VkPipelineShaderStageCreateInfo load_shader(const scene *self, VkShaderStageFlagBits stage,
                                                   const uint32_t *code, size_t bytes) {
    const VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                             bytes, code};
    VkPipelineShaderStageCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                            .stage = stage, .pName = "main"};
    MUST(vkCreateShaderModule(self->device, &module, NULL, &info.module));
    return info;
}

static void create_pipelines(scene *self) {
    const VkPipelineShaderStageCreateInfo stages[] = {
        load_shader(self, VK_SHADER_STAGE_VERTEX_BIT, screen_vert, sizeof screen_vert),
        load_shader(self, VK_SHADER_STAGE_FRAGMENT_BIT, julia_frag, sizeof julia_frag),
        load_shader(self, VK_SHADER_STAGE_COMPUTE_BIT, glow_comp, sizeof glow_comp)};
    const VkPipelineColorBlendAttachmentState blending = {VK_TRUE, VK_BLEND_FACTOR_SRC_ALPHA,
                                                          VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                          .colorWriteMask = 15};
    const VkGraphicsPipelineCreateInfo fractal = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1,
                &(VkViewport){0, 0, WIDTH, HEIGHT, 0, 1}, 1, &(VkRect2D){{0, 0}, {WIDTH, HEIGHT}}},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .pColorBlendState =
            &(VkPipelineColorBlendStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
                .pAttachments = &blending},
        .layout = self->layout,
        .renderPass = self->pass};
    const VkComputePipelineCreateInfo glow = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                              .stage = stages[2], .layout = self->layout};
    MUST(
        vkCreateGraphicsPipelines(self->device, VK_NULL_HANDLE, 1, &fractal, NULL, &self->fractal));
    MUST(vkCreateComputePipelines(self->device, VK_NULL_HANDLE, 1, &glow, NULL, &self->glow));
    for (int i = 0; i < 3; i++) vkDestroyShaderModule(self->device, stages[i].module, NULL);
}

void scene_create(scene *self, const device *owner) {
    self->device = owner->desc.device;
    create_image(self, owner);
    create_buffer(self, owner);
    create_pass(self);
    create_bindings(self);
    create_pipelines(self);
}

void scene_destroy(scene *self) {
    vkDestroyPipeline(self->device, self->fractal, NULL);
    vkDestroyPipeline(self->device, self->glow, NULL);
    vkDestroyPipelineLayout(self->device, self->layout, NULL);
    vkDestroyDescriptorPool(self->device, self->descriptors, NULL);
    vkDestroyDescriptorSetLayout(self->device, self->set_layout, NULL);
    vkDestroyFramebuffer(self->device, self->target, NULL);
    vkDestroyRenderPass(self->device, self->pass, NULL);
    vkDestroyBuffer(self->device, self->buffer, NULL);
    vkDestroySampler(self->device, self->sampler, NULL);
    vkDestroyImageView(self->device, self->view, NULL);
    vkDestroyImage(self->device, self->image, NULL);
    vkFreeMemory(self->device, self->buffer_memory, NULL);
    vkFreeMemory(self->device, self->image_memory, NULL);
}

void scene_begin_pass(const scene *self, VkCommandBuffer commands, VkSubpassContents contents) {
    const VkClearValue black = {.color.float32 = {0, 0, 0, 1}};
    const VkRenderPassBeginInfo info = {VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                        NULL,
                                        self->pass,
                                        self->target,
                                        {{0, 0}, {WIDTH, HEIGHT}},
                                        1,
                                        &black};
    vkCmdBeginRenderPass(commands, &info, contents);
}

void scene_draw(const scene *self, VkCommandBuffer commands, float time, uint32_t layers) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, self->fractal);
    vkCmdPushConstants(commands, self->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof time, &time);
    vkCmdDraw(commands, 3, layers, 0, 0);
}

void scene_add_glow(const scene *self, VkCommandBuffer commands) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->glow);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->layout, 0, 1,
                            &self->set, 0, NULL);
    vkCmdDispatch(commands, WIDTH / 8, HEIGHT / 8, 1);
    add_barrier(commands);
}

void add_barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &all, 0, NULL, 0, NULL);
}
