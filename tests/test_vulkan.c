// The Vulkan back end on a real driver, under the validation layer.

#include "support/simulated_gpu.h"
#include "vulkan/scene.h"

#include <pthread.h>

static device vk;
static scene work;
static lapse_gpu *gpu;
static VkDebugUtilsMessengerEXT messenger;
static _Atomic int complaints, labels;
static struct {
    bool is_hardware, has_only_khr, has_no_calibration, has_no_timestamps, is_lost;
} pretend;

static VKAPI_ATTR VkBool32 VKAPI_CALL complain(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                               VkDebugUtilsMessageTypeFlagsEXT type,
                                               const VkDebugUtilsMessengerCallbackDataEXT *data,
                                               void *unused) {
    (void)severity, (void)type, (void)unused;
    print_error("%s\n", data->pMessage);
    complaints++;
    return VK_FALSE;
}

// ---- What lapse is given for a loader, which lets one driver stand in for several ----

#define FROM_LOADER(name) ((PFN_##name)vkGetInstanceProcAddr(vk.desc.instance, #name))

static VKAPI_ATTR void VKAPI_CALL get_properties(VkPhysicalDevice physical,
                                                 VkPhysicalDeviceProperties *properties) {
    vkGetPhysicalDeviceProperties(physical, properties);
    if (pretend.is_hardware) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static VKAPI_ATTR void VKAPI_CALL get_families(VkPhysicalDevice physical, uint32_t *count,
                                               VkQueueFamilyProperties *families) {
    vkGetPhysicalDeviceQueueFamilyProperties(physical, count, families);
    if (families && pretend.has_no_timestamps) families[vk.family].timestampValidBits = 0;
}

static VKAPI_ATTR VkResult VKAPI_CALL get_results(VkDevice handle, VkQueryPool pool, uint32_t first,
                                                  uint32_t count, size_t bytes, void *data,
                                                  VkDeviceSize stride, VkQueryResultFlags flags) {
    complaints += (flags & VK_QUERY_RESULT_WAIT_BIT) != 0;
    return pretend.is_lost
               ? VK_ERROR_DEVICE_LOST
               : vkGetQueryPoolResults(handle, pool, first, count, bytes, data, stride, flags);
}

static VKAPI_ATTR void VKAPI_CALL begin_label(VkCommandBuffer commands,
                                              const VkDebugUtilsLabelEXT *label) {
    labels += strcmp(label->pLabelName, "scene") == 0;
    FROM_LOADER(vkCmdBeginDebugUtilsLabelEXT)(commands, label);
}

static PFN_vkVoidFunction look_up(const char *name, bool is_for_device) {
    if (!strstr(name, "Calibrate"))
        return is_for_device ? vkGetDeviceProcAddr(vk.desc.device, name)
                             : vkGetInstanceProcAddr(vk.desc.instance, name);
    if (pretend.has_no_calibration || pretend.has_only_khr != (strstr(name, "KHR") != NULL))
        return NULL;
    const bool is_khr = vkGetDeviceProcAddr(vk.desc.device, "vkGetCalibratedTimestampsKHR");
    char real[80];
    snprintf(real, sizeof real, "%.*s%s", (int)strlen(name) - 3, name, is_khr ? "KHR" : "EXT");
    return is_for_device ? vkGetDeviceProcAddr(vk.desc.device, real)
                         : vkGetInstanceProcAddr(vk.desc.instance, real);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_function(VkDevice handle,
                                                                    const char *name) {
    (void)handle;
    return strcmp(name, "vkGetQueryPoolResults") == 0 ? (PFN_vkVoidFunction)get_results
                                                      : look_up(name, true);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_function(VkInstance instance,
                                                                      const char *name) {
    (void)instance;
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) return (PFN_vkVoidFunction)get_device_function;
    if (strcmp(name, "vkGetPhysicalDeviceProperties") == 0)
        return (PFN_vkVoidFunction)get_properties;
    if (strcmp(name, "vkGetPhysicalDeviceQueueFamilyProperties") == 0)
        return (PFN_vkVoidFunction)get_families;
    if (strcmp(name, "vkCmdBeginDebugUtilsLabelEXT") == 0) return (PFN_vkVoidFunction)begin_label;
    return look_up(name, false);
}

// ---- Running a scenario ----

static void open_device(void) {
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    setenv("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT", 1);
    assert_true(device_open(&vk, 0));
    assert_has(read_file("/proc/self/maps").bytes, "khronos_validation");
    const VkDebugUtilsMessengerCreateInfoEXT info = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT, .pfnUserCallback = complain};
    MUST(FROM_LOADER(vkCreateDebugUtilsMessengerEXT)(vk.desc.instance, &info, NULL, &messenger));
    scene_create(&work, &vk);
}

static void run_once(void (*scenario)(void), bool has_host_reset) {
    lapse_vulkan_desc desc = vk.desc;
    desc.get_instance_proc_addr = get_instance_function;
    desc.has_host_query_reset = has_host_reset;
    desc.limits.passes = 1024;
    assert_ok(lapse_vulkan_create(&desc, &gpu));
    lapse_gpu_start_frame(gpu);
    scenario();
    MUST(vkDeviceWaitIdle(vk.desc.device));
    lapse_gpu_destroy(gpu);
    take_samples();
    assert_int_equal(complaints, 0);
}

// Each way of resetting, with each way of getting results.
static bool has_host_reset;
static void run_every_way(void (*scenario)(void)) {
    open_device();
    for (int way = 0; way < 4; way++) {
        pretend.is_hardware = way & 1;
        has_host_reset = way & 2;
        run_once(scenario, has_host_reset);
    }

    // The layer also complains of anything that was not destroyed.
    scene_destroy(&work);
    vkDestroyCommandPool(vk.desc.device, vk.pool, NULL);
    vkDestroyDevice(vk.desc.device, NULL);
    assert_int_equal(complaints, 0);
}

static VkCommandBuffer begin(VkCommandBuffer commands, VkCommandBufferUsageFlags flags) {
    const VkCommandBufferInheritanceInfo inheritance = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, .renderPass = work.pass};
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, flags,
                                           &inheritance};
    if (!commands) commands = device_make_commands(&vk, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    MUST(vkBeginCommandBuffer(commands, &info));
    lapse_vulkan_begin_commands(gpu, commands, vk.family, flags);
    return commands;
}

static VkCommandBuffer end(VkCommandBuffer commands) {
    lapse_gpu_end_commands(gpu, commands);
    MUST(vkEndCommandBuffer(commands));
    return commands;
}

static VkCommandBuffer add_pass(VkCommandBuffer commands, const char *name) {
    LAPSE_GPU_PASS(lapse_gpu_child(lapse_gpu_root(gpu), name), LAPSE_GPU_COMPUTE, commands);
    add_barrier(commands);
    return commands;
}

static void submit(VkCommandBuffer commands) {
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    lapse_vulkan_submit(gpu, vk.queue, 1, &info);
    MUST(vkQueueSubmit(vk.queue, 1, &info, VK_NULL_HANDLE));
}

static sim_samples finish_frame(void) {
    MUST(vkQueueWaitIdle(vk.queue));
    lapse_gpu_start_frame(gpu);
    return take_samples();
}

// ---- Scenarios ----

static void draw_frames(void) {
    VkCommandBuffer commands = NULL;
    labels = 0;
    for (int frame = 0; frame < 5; frame++) {
        commands = begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        {
            LAPSE_GPU_PASS(lapse_gpu_child(lapse_gpu_root(gpu), "scene"), LAPSE_GPU_RASTER,
                           commands);
            scene_begin_pass(&work, commands, VK_SUBPASS_CONTENTS_INLINE);
            lapse_gpu_timer inside = lapse_gpu_begin(lapse_gpu_child(lapse_gpu_root(gpu), "inside"),
                                                     LAPSE_GPU_RASTER, commands);
            scene_draw(&work, commands, 0, 1);
            lapse_gpu_end(&inside);
            vkCmdEndRenderPass(commands);
        }
        const int64_t before = lapse_now();
        submit(end(commands));
        const sim_samples samples = finish_frame();
        const lapse_gpu_sample sample = sample_of(samples, "scene", 0);
        assert_true(samples.count == 3 && sample.submitted >= before &&
                    sample.collected <= lapse_now());
        assert_true(sample.duration > 0 && sample.duration <= sample.collected - sample.submitted);
        assert_true(!sample.is_placed ||
                    (sample.begin >= sample.submitted && sample.end <= sample.collected));
    }
    assert_int_equal(labels, 5);
    assert_missing(gpu, 0, 0, 0, 0);
    const lapse_gpu_status status = lapse_gpu_status_get(gpu);
    assert_true(status.has_clock == !pretend.has_no_calibration &&
                (status.placed > 0) == status.has_clock);
}

TEST(passes_are_timed_placed_and_labelled) {
    run_every_way(draw_frames);
}

TEST(either_calibration_extension_or_none_will_do) {
    open_device();
    pretend.has_only_khr = true;
    run_once(draw_frames, true);
    pretend.has_no_calibration = true;
    run_once(draw_frames, true);
}

static void submit_oddly(void) {
    VkCommandBuffer never = end(add_pass(begin(NULL, 0), "never")),
                    first = end(add_pass(begin(NULL, 0), "first")),
                    second = end(add_pass(begin(NULL, 0), "second")), empty = end(begin(NULL, 0));
    VkCommandBuffer plain = add_pass(begin(NULL, 0), "not ended for lapse");
    MUST(vkEndCommandBuffer(plain));
    int64_t last_submission = 0;
    for (int round = 0; round < 3; round++) {
        submit(second);
        submit(empty);
        submit(first);
        submit(plain);
        const sim_samples samples = finish_frame();
        assert_true(samples.count == 4 && strcmp(samples.all[0].name, "second") == 0 &&
                    samples.all[0].submitted > last_submission);
        last_submission = samples.all[0].submitted;
    }
    begin(never, 0);
    for (int i = 0; i < 1100; i++) add_pass(never, "many");
    submit(end(never));
    const size_t kept = finish_frame().count;
    assert_in_range(kept, 128, 1024);
    assert_missing(gpu, 1100 - kept, 0, 1, 0);

    lapse_gpu_forget(gpu, never);
    vkFreeCommandBuffers(vk.desc.device, vk.pool, 1, &never);
    lapse_gpu_trim(gpu);
    submit(first);
    assert_int_equal(finish_frame().count, 2);
}

TEST(never_reversed_again_and_too_many) {
    run_every_way(submit_oddly);
}

// The second run is held up, so any result that came would be the first's again.
static void hold_the_gpu_up(void) {
    if (pretend.is_hardware) return; // this driver would then wait for ever
    const VkEventCreateInfo info = {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    VkEvent go;
    MUST(vkCreateEvent(vk.desc.device, &info, NULL, &go));
    VkCommandBuffer gate = begin(NULL, 0),
                    timed = end(add_pass(begin(NULL, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT),
                                         "timed"));
    vkCmdWaitEvents(gate, 1, &go, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                    NULL, 0, NULL, 0, NULL);
    end(gate);
    submit(timed);
    MUST(vkQueueWaitIdle(vk.queue));
    submit(gate);
    submit(timed);
    lapse_gpu_poll(gpu);
    assert_int_equal(take_samples().count, 1);
    const int64_t released = lapse_now();
    const int before = complaints;
    MUST(vkSetEvent(vk.desc.device, go));
    complaints = before; // the layer does not like the gate, which is not lapse's
    const lapse_gpu_sample sample = sample_of(finish_frame(), "timed", 0);
    assert_true(!sample.is_placed || sample.begin + sample.uncertainty >= released);
    vkDestroyEvent(vk.desc.device, go, NULL);
}

TEST(polling_never_waits_and_never_gives_old_results) {
    run_every_way(hold_the_gpu_up);
}

static void overlap(void) {
    VkCommandBuffer commands =
        end(add_pass(begin(NULL, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT), "twice"));
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 2,
                               .pCommandBuffers = (VkCommandBuffer[]){commands, commands}};
    lapse_vulkan_submit(gpu, vk.queue, 1, &info);
    MUST(vkQueueSubmit(vk.queue, 1, &info, VK_NULL_HANDLE));
    assert_int_equal(finish_frame().count, 0);
    assert_missing(gpu, 0, 0, 2, 0);
}

TEST(simultaneous_runs_stay_valid) {
    run_every_way(overlap);
}

typedef struct job {
    VkCommandPool pool;
    VkCommandBuffer commands;
    pthread_t thread;
} job;

static void *record_secondary(void *self) {
    VkCommandBuffer commands =
        begin(((job *)self)->commands, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
    {
        LAPSE_GPU_PASS(lapse_gpu_child(lapse_gpu_root(gpu), "chunk"), LAPSE_GPU_RASTER, commands);
        scene_draw(&work, commands, 0, 1);
    }
    return end(commands);
}

static void record_on_threads(void) {
    job jobs[4];
    for (size_t i = 0; i < COUNT(jobs); i++) {
        device own = vk;
        const VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                              .queueFamilyIndex = vk.family};
        MUST(vkCreateCommandPool(vk.desc.device, &info, NULL, &own.pool));
        jobs[i] = (job){own.pool,
                        .commands = device_make_commands(&own, VK_COMMAND_BUFFER_LEVEL_SECONDARY)};
        pthread_create(&jobs[i].thread, NULL, record_secondary, &jobs[i]);
    }
    VkCommandBuffer first = begin(NULL, 0), last = begin(NULL, 0);
    lapse_gpu_timer whole =
        lapse_gpu_begin(lapse_gpu_child(lapse_gpu_root(gpu), "whole"), LAPSE_GPU_RASTER, first);
    scene_begin_pass(&work, first, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        pthread_join(jobs[i].thread, NULL);
        vkCmdExecuteCommands(first, 1, &jobs[i].commands);
        lapse_gpu_include(gpu, first, jobs[i].commands);
    }
    vkCmdEndRenderPass(first);
    lapse_gpu_hand_over(&whole, last);
    lapse_gpu_end(&whole);

    const VkCommandBufferSubmitInfoKHR both[] = {{.commandBuffer = end(first)},
                                                 {.commandBuffer = end(last)}};
    lapse_vulkan_submit2(
        gpu, vk.queue, 1,
        &(VkSubmitInfo2KHR){.commandBufferInfoCount = 2, .pCommandBufferInfos = both});
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 2,
                               .pCommandBuffers = (VkCommandBuffer[]){first, last}};
    MUST(vkQueueSubmit(vk.queue, 1, &info, VK_NULL_HANDLE));
    const sim_samples samples = finish_frame();
    assert_true(sample_of(samples, "whole", 0).duration > 0);
    assert_int_equal(samples.count, has_host_reset ? 4 + 1 + 1 : 1);
    assert_missing(gpu, 0, 0, 0, has_host_reset ? 0 : 4);
    for (size_t i = 0; i < COUNT(jobs); i++)
        vkDestroyCommandPool(vk.desc.device, jobs[i].pool, NULL);
}

TEST(secondaries_on_threads_inside_a_pass_that_spans_buffers) {
    run_every_way(record_on_threads);
}

static void fail_to_time(void) {
    submit(end(add_pass(begin(NULL, 0), "pass")));
    assert_int_equal(finish_frame().count, 0);
    assert_missing(gpu, 0, pretend.is_lost, 0, !pretend.is_lost);
}

TEST(no_timestamps_and_a_lost_device_are_counted) {
    open_device();
    pretend.has_no_timestamps = true;
    run_once(fail_to_time, false);
    pretend.has_no_timestamps = false;
    pretend.is_hardware = pretend.is_lost = true;
    run_once(fail_to_time, true);
    assert_int_equal(lapse_vulkan_create(&(lapse_vulkan_desc){0}, &gpu), LAPSE_ERR_ARGUMENT);
    lapse_vulkan_begin_commands(gpu, NULL, 0, 0);
}

TEST(the_example_runs_clean) {
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    const outcome result = lapse("record", "-o", "run.lapse", "--", EXAMPLES "/vulkan", "20");
    assert_true(result.status == 0 && !strstr(result.out, "Validation"));
    assert_has(result.out, "      glow");
    json run = report("run.lapse");
    assert_number(run, "gpu.scene.count", 20);
    assert_text(run, "gpu.glow.kind", "compute");
    assert_number(run, "gpu_coverage.frames", 20);
    assert_number(run, "lost.gpu", 0);
}

RUN_TESTS(CASE(passes_are_timed_placed_and_labelled),
          CASE(either_calibration_extension_or_none_will_do),
          CASE(never_reversed_again_and_too_many),
          CASE(polling_never_waits_and_never_gives_old_results), CASE(simultaneous_runs_stay_valid),
          CASE(secondaries_on_threads_inside_a_pass_that_spans_buffers),
          CASE(no_timestamps_and_a_lost_device_are_counted), CASE(the_example_runs_clean))
