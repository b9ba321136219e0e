// What the manual's samples take for granted.

#include <EGL/egl.h>
#include <GLES3/gl3.h>
#include <lapse/collect.h>
#include <lapse/keep.h>
#include <lapse/opengl.h>
#include <lapse/overlay.h>
#include <lapse/vulkan.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>

extern lapse_gpu *gpu;
extern lapse_gpu_context root;
extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkQueue queue;
extern VkFence fence;
extern VkCommandBuffer commands;
extern VkCommandBufferBeginInfo begin;
extern VkSubmitInfo submit;
extern uint32_t queue_family;
extern uint64_t submission;
extern int64_t submitted, duration;
extern const char *system, *path;
extern int count, n, bytes, packets, particles[];
extern bool pressed_f1;
extern lua_State *L;
extern struct job { lapse_flow flow; } * job;

void move(int *particle), offer_to_send(const char *file), load_level(void);
void fill(const lapse_overlay_rectangle *rectangle), print(const lapse_overlay_text *text);
bool play(void);
