set(library_sources
    platform/linux.c platform/linux_files.c
    model/array.c model/gpu_sample.c model/map.c model/memory.c model/process.c model/span_result.c
    record/clock.c record/event.c record/extension.c record/fiber.c record/frame.c record/gpu_log.c
    record/hot.c record/label.c record/leak.c record/mishap.c record/names.c record/recorder.c
    record/result.c record/role.c record/scope.c record/tally.c record/writer.c
    spans/rows.c spans/span.c spans/trees.c
    collect/collector.c collect/edges.c collect/events.c collect/mapped.c collect/snapshot.c collect/timebase.c
    collect/view.c
    capture/block_writer.c capture/crc.c capture/encode.c capture/writer.c
    analyze/analysis.c analyze/blame.c analyze/excess.c analyze/fold.c analyze/frames.c
    analyze/gpu.c analyze/history.c analyze/limit.c analyze/pool.c analyze/rank.c analyze/slice.c
    analyze/spans.c analyze/tree.c analyze/waits.c
    live/accounts.c live/groups.c live/overhead.c live/passes.c live/profile.c live/read.c
    live/samples.c live/save.c live/self.c
    keep/black_box.c keep/environment.c keep/excerpt.c keep/hitches.c keep/keeper.c keep/paths.c
    keep/run.c keep/shelf.c keep/window.c
    gpu/calibration.c gpu/context.c gpu/device.c gpu/frame.c gpu/list.c gpu/resolve.c gpu/submit.c
    gpu/timer.c gpu/tree.c)

if(LAPSE_USE_ZSTD)
  lapse_find(zstd zstd.h libzstd-dev)
endif()

# For code that uses the headers under src/.
add_library(lapse_internal INTERFACE)
target_include_directories(lapse_internal INTERFACE .)
target_compile_definitions(lapse_internal INTERFACE _GNU_SOURCE)

# The static library exports nothing, so that each plug-in that links it has a copy of its own.
add_library(lapse_static STATIC ${library_sources})
add_library(lapse_shared SHARED ${library_sources})
target_compile_definitions(lapse_shared PRIVATE LAPSE_BUILD_SHARED)
target_compile_options(lapse_shared PRIVATE -fno-semantic-interposition)
target_link_options(lapse_shared PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(lapse_shared PROPERTIES VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR})

foreach(kind static shared)
  add_library(lapse::${kind} ALIAS lapse_${kind})
  set_target_properties(lapse_${kind} PROPERTIES
    OUTPUT_NAME lapse EXPORT_NAME ${kind} C_STANDARD 11 C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(lapse_${kind} PRIVATE . PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_definitions(lapse_${kind} PRIVATE _GNU_SOURCE LP_HAS_ZSTD=$<TARGET_EXISTS:lapse_zstd>)
  target_link_libraries(lapse_${kind} PRIVATE ${CMAKE_THREAD_LIBS_INIT})
  if(TARGET lapse_zstd)
    target_include_directories(lapse_${kind} PRIVATE ${LAPSE_zstd_INCLUDE_DIR})
    target_link_libraries(lapse_${kind} PRIVATE ${LAPSE_zstd_LIBRARY})
    set(LAPSE_PRIVATE_LIBS " -lzstd" PARENT_SCOPE)
  endif()
endforeach()

add_library(lapse INTERFACE)
add_library(lapse::lapse ALIAS lapse)
if(BUILD_SHARED_LIBS)
  target_link_libraries(lapse INTERFACE lapse_shared)
else()
  target_link_libraries(lapse INTERFACE lapse_static)
endif()

# lapse_add_part(<name> <source>...) makes lapse::<name>, which uses only the public headers. It is
# static, and small, so that it goes with either kind of library.
function(lapse_add_part name)
  add_library(lapse_${name} STATIC ${ARGN})
  add_library(lapse::${name} ALIAS lapse_${name})
  target_link_libraries(lapse_${name} PUBLIC lapse)
  set_target_properties(lapse_${name} PROPERTIES
    OUTPUT_NAME lapse-${name} EXPORT_NAME ${name} C_STANDARD 11 C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set_property(GLOBAL APPEND PROPERTY LAPSE_PARTS ${name})
endfunction()

# For code that is marked up for Tracy. It is only headers.
add_library(lapse_tracy INTERFACE)
add_library(lapse::tracy ALIAS lapse_tracy)
set_target_properties(lapse_tracy PROPERTIES EXPORT_NAME tracy)
target_link_libraries(lapse_tracy INTERFACE lapse)
target_compile_definitions(lapse_tracy INTERFACE TRACY_ENABLE)
target_include_directories(lapse_tracy INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/lapse-tracy>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/lapse-tracy>)

lapse_add_part(overlay overlay/overlay.c)
lapse_add_part(opengl gpu/opengl.c gpu/opengl_tallies.c)

find_path(LAPSE_vulkan_INCLUDE_DIR vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include)
if(LAPSE_vulkan_INCLUDE_DIR)
  lapse_add_part(vulkan gpu/vulkan.c)
  target_include_directories(lapse_vulkan SYSTEM PUBLIC $<BUILD_INTERFACE:${LAPSE_vulkan_INCLUDE_DIR}>)
else()
  message(STATUS "Not building lapse::vulkan: it needs Vulkan's headers (libvulkan-dev)")
endif()

add_subdirectory(lua)

if(LAPSE_BUILD_CLI)
  add_subdirectory(inject)
  add_subdirectory(cli)
endif()
