enable_language(CXX)
add_compile_definitions(_GNU_SOURCE)
include_directories(.)
configure_file(probe.c probe.cpp COPYONLY)

function(add_probe name source)
  add_executable(probe_${name} ${source})
  target_link_libraries(probe_${name} PRIVATE Threads::Threads ${ARGN})
endfunction()

add_probe(static probe.c lapse::opengl lapse::static)
add_probe(shared probe.c $<TARGET_FILE:lapse_opengl> lapse::shared)
add_probe(cxx probe.cpp lapse::opengl lapse::static)
# Or the start-up row would count loading the C++ runtime, which the empty probe does not need.
target_compile_options(probe_cxx PRIVATE -fno-exceptions)
add_probe(empty probe.c)
target_include_directories(probe_empty PRIVATE ../include)
target_compile_definitions(probe_empty PRIVATE LAPSE_DISABLE)

# Without _GNU_SOURCE, whose socket functions take a union that a definition cannot match.
add_library(no_network OBJECT no_network.c)
target_compile_options(no_network PRIVATE -U_GNU_SOURCE -D_DEFAULT_SOURCE)

find_path(LAPSE_tracy_INCLUDE_DIR tracy/Tracy.hpp PATH_SUFFIXES tracy)
find_library(LAPSE_tracy_LIBRARY TracyClient)
if(LAPSE_tracy_INCLUDE_DIR AND LAPSE_tracy_LIBRARY)
  add_probe(tracy probe.cpp no_network ${LAPSE_tracy_LIBRARY})
  target_include_directories(probe_tracy SYSTEM PRIVATE ${LAPSE_tracy_INCLUDE_DIR})
  target_compile_definitions(probe_tracy PRIVATE BENCH_TRACY TRACY_ENABLE)
  target_compile_options(probe_tracy PRIVATE -Wno-shadow)
endif()

lapse_find(microprofile microprofile.h libmicroprofile-dev)
if(TARGET lapse_microprofile)
  add_probe(microprofile probe.cpp no_network lapse_microprofile)
  target_compile_definitions(probe_microprofile PRIVATE BENCH_MICROPROFILE)
endif()

foreach(api opengl vulkan)
  if(TARGET ${api}_renderer)
    add_executable(frames_${api} gpu_frames.c)
    target_link_libraries(frames_${api} PRIVATE ${api}_renderer)
  endif()
endforeach()

add_executable(load load.c)
target_link_libraries(load PRIVATE lapse::lapse)

lapse_find(yajl yajl/yajl_tree.h libyajl-dev REQUIRED)
add_executable(bench main.c)
target_link_libraries(bench PRIVATE lapse_yajl)
target_compile_definitions(bench PRIVATE LAPSE_COMMAND="$<TARGET_FILE:lapse_cli>")
add_dependencies(bench lapse_cli)
