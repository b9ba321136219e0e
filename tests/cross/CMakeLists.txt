# The library's tests, for another system. They run in an emulator, and read what they save with
# this machine's lapse command.
set(LAPSE_COMMAND "" CACHE FILEPATH "A lapse command that runs on this machine")
set(LAPSE_TEST_SOURCES "" CACHE PATH "What scripts/test_sources.sh has unpacked")

file(GLOB sources ${LAPSE_TEST_SOURCES}/yajl/src/yajl*.c)
list(FILTER sources EXCLUDE REGEX version)
file(COPY ${LAPSE_TEST_SOURCES}/yajl/src/api/ DESTINATION include/yajl)
add_library(borrowed STATIC ${LAPSE_TEST_SOURCES}/cmocka/src/cmocka.c ${sources})
target_include_directories(borrowed SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include ${LAPSE_TEST_SOURCES}/cmocka/include)
target_compile_definitions(borrowed PRIVATE _GNU_SOURCE HAVE_SIGNAL_H HAVE_INTTYPES_H HAVE_STRINGS_H HAVE_SNPRINTF
                                            HAVE_VSNPRINTF HAVE_STRUCT_TIMESPEC HAVE_GCC_THREAD_LOCAL_STORAGE)
target_compile_options(borrowed PRIVATE -w)

string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
add_library(support STATIC ../support/${system}.c ../support/simulated_gpu.c ../support/stream.c ../support/support.c)
target_include_directories(support PUBLIC ..)
target_link_libraries(support PUBLIC borrowed lapse::static lapse_internal pthread m)
target_compile_definitions(support PUBLIC LAPSE_COMMAND="${LAPSE_COMMAND}" EMULATOR="${emulator}"
                                          FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures" EXAMPLES=""
                                          PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/" SUFFIX="${CMAKE_EXECUTABLE_SUFFIX}")
if(MINGW)
  add_link_options(-static)
  set_target_properties(lapse_shared PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

function(add_suite name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE support)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(name clock collect export fibers gpu_clocks gpu_outputs gpu_queues gpu_timers hitches hot keep_hitches
             limits misuse names overlay profile report threads trees)
  add_suite(${name} ../test_${name}.c)
endforeach()
target_link_options(test_gpu_timers PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
target_link_libraries(test_overlay PRIVATE lapse::overlay)
add_suite(traveller test_traveller.c)

foreach(kind static shared)
  add_executable(${kind}_traveller traveller.c)
  target_link_libraries(${kind}_traveller PRIVATE lapse::${kind} ${CMAKE_DL_LIBS})
endforeach()
add_executable(bare_traveller traveller.c)
target_include_directories(bare_traveller PRIVATE ../../include)
target_compile_definitions(bare_traveller PRIVATE LAPSE_DISABLE)
target_link_libraries(bare_traveller PRIVATE ${CMAKE_DL_LIBS})
add_library(plugin MODULE ../programs/plugin.c)
set_target_properties(plugin PROPERTIES PREFIX "" SUFFIX .module)
target_compile_definitions(plugin PRIVATE PLUGIN_NAME="plug-in")
target_link_libraries(plugin PRIVATE lapse::static)

# Wine passes both APIs on to this machine's drivers.
if(MINGW)
  add_executable(windows_gpu windows_gpu.c)
  target_link_libraries(windows_gpu PRIVATE lapse::opengl lapse::vulkan opengl32 gdi32)
  target_compile_definitions(test_traveller PRIVATE HAS_DRIVERS)
endif()
