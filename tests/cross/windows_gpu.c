// Times twenty frames of a pass in each API, on Windows.

#define VK_NO_PROTOTYPES
#include <windows.h>

#include <GL/gl.h>
#include <lapse/opengl.h>
#include <lapse/vulkan.h>

enum { FRAMES = 20 };

// wglGetProcAddress does not know the functions of OpenGL 1.1.
static lapse_opengl_function load(const char *name) {
    const lapse_opengl_function found =
        (lapse_opengl_function)GetProcAddress(GetModuleHandleA("opengl32"), name);
    return found ? found : (lapse_opengl_function)wglGetProcAddress(name);
}

static bool time_opengl(void) {
    const PIXELFORMATDESCRIPTOR format = {sizeof format, 1, PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL,
                                          .cColorBits = 24};
    HDC surface = GetDC(CreateWindowA("static", "", 0, 0, 0, 200, 200, NULL, NULL, NULL, NULL));
    lapse_gpu *gpu;
    if (!SetPixelFormat(surface, ChoosePixelFormat(surface, &format), &format) ||
        !wglMakeCurrent(surface, wglCreateContext(surface)) ||
        lapse_opengl_create(&(lapse_opengl_desc){.get_proc_address = load}, &gpu) != LAPSE_OK)
        return false;
    for (int frame = 0; frame < FRAMES; frame++) {
        lapse_frame();
        lapse_gpu_timer pass = lapse_gpu_begin(
            lapse_gpu_child(lapse_gpu_start_frame(gpu), "opengl"), LAPSE_GPU_RASTER, NULL);
        glClear(GL_COLOR_BUFFER_BIT);
        lapse_gpu_end(&pass);
        glFinish();
    }
    lapse_gpu_destroy(gpu);
    return glGetError() == GL_NO_ERROR;
}

#define VK(name) ((PFN_vk##name)vk.get_instance_proc_addr(vk.instance, "vk" #name))

static bool time_vulkan(void) {
    lapse_vulkan_desc vk = {.get_instance_proc_addr =
                                (PFN_vkGetInstanceProcAddr)(void (*)(void))GetProcAddress(
                                    LoadLibraryA("vulkan-1"), "vkGetInstanceProcAddr")};
    const VkDeviceQueueCreateInfo queues = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &(float){1}};
    const VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    VkCommandBufferAllocateInfo buffers = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandBufferCount = 1};
    VkCommandBuffer commands;
    VkQueue queue;
    lapse_gpu *gpu;
    if (VK(CreateInstance)(&(VkInstanceCreateInfo){.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO},
                           NULL, &vk.instance) < 0 ||
        VK(EnumeratePhysicalDevices)(vk.instance, &(uint32_t){1}, &vk.physical_device) < 0 ||
        VK(CreateDevice)(vk.physical_device, &device, NULL, &vk.device) < 0 ||
        VK(CreateCommandPool)(
            vk.device,
            &(VkCommandPoolCreateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, NULL,
            &buffers.commandPool) < 0 ||
        VK(AllocateCommandBuffers)(vk.device, &buffers, &commands) < 0 ||
        lapse_vulkan_create(&vk, &gpu) != LAPSE_OK)
        return false;
    VK(GetDeviceQueue)(vk.device, 0, 0, &queue);
    VK(BeginCommandBuffer)
    (commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    lapse_vulkan_begin_commands(gpu, commands, 0, 0);
    lapse_gpu_timer pass = lapse_gpu_begin(lapse_gpu_child(lapse_gpu_root(gpu), "vulkan"),
                                           LAPSE_GPU_COMPUTE, commands);
    lapse_gpu_end(&pass);
    lapse_gpu_end_commands(gpu, commands);
    VK(EndCommandBuffer)(commands);
    const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                 .pCommandBuffers = &commands};
    for (int frame = 0; frame < FRAMES; frame++) {
        lapse_frame();
        lapse_gpu_start_frame(gpu);
        lapse_vulkan_submit(gpu, queue, 1, &submit);
        VK(QueueSubmit)(queue, 1, &submit, VK_NULL_HANDLE);
        VK(QueueWaitIdle)(queue);
    }
    lapse_gpu_destroy(gpu);
    return true;
}

int main(void) {
    return !time_opengl() ? 1 : !time_vulkan() ? 2 : 0;
}
