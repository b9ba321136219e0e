// Times draw calls that draw nothing, in "opengl" or "vulkan", and prints that and the floor. It
// does not use lapse: the benchmark runs it with injection and without.

#include "measure.h"
#include "vulkan/scene.h"

#include <EGL/egl.h>
#include <GLES3/gl3.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 201, CALLS = 2000 };

static device vk;
static scene work;
static VkCommandBuffer commands;

static double draw_in_opengl(void) {
    const double start = now_ns();
    for (int i = 0; i < CALLS; i++) glDrawArrays(GL_TRIANGLES, 0, 3);
    return now_ns() - start;
}

static double draw_in_vulkan(void) {
    MUST(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){
                                            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    scene_begin_pass(&work, commands, VK_SUBPASS_CONTENTS_INLINE);
    scene_draw(&work, commands, 0, 1);
    const double start = now_ns();
    for (int i = 0; i < CALLS; i++) vkCmdDraw(commands, 3, 1, 0, 0);
    const double time = now_ns() - start;
    vkCmdEndRenderPass(commands);
    MUST(vkEndCommandBuffer(commands));
    return time;
}

// OpenGL has no context, so that the driver's own time does not drown the hook's.
int main(int argc, char **argv) {
    const bool is_vulkan = strcmp(argv[argc - 1], "vulkan") == 0;
    if (is_vulkan) {
        if (!device_open(&vk, 0)) return 1;
        scene_create(&work, &vk);
        commands = device_make_commands(&vk, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    } else {
        eglMakeCurrent(NULL, NULL, NULL, NULL); // which is when injection hooks the draws
    }
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        times[round] = (is_vulkan ? draw_in_vulkan() : draw_in_opengl()) / CALLS;
    printf("%f %f\n", median(times, ROUNDS), time_floor());
    return 0;
}
