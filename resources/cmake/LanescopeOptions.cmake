# What to build, and the compiler settings that every target shares.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(FATAL_ERROR "Lanescope needs GCC 16, or GCC 13 without the window, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. `./dev toolchain` installs one; then use an empty build directory.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
include(GNUInstallDirs)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20)  # nvcc has C++23 only from 13.3 on.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(CUDAToolkit 12 QUIET)
find_package(Qt6 6.4 QUIET COMPONENTS Widgets OpenGL)
set(window_by_default OFF)
if(Qt6_FOUND AND PROJECT_IS_TOP_LEVEL)
  set(window_by_default ON)
endif()
set(cuda_by_default OFF)
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(cuda_by_default ON)
endif()

option(LANESCOPE_CUDA "Build the CUDA backend" ${cuda_by_default})
option(LANESCOPE_WINDOW "Build the window" ${window_by_default})
option(LANESCOPE_PROGRAMS "Build the programs" ${PROJECT_IS_TOP_LEVEL})
option(LANESCOPE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANESCOPE_WERROR "Treat warnings as errors" OFF)
option(LANESCOPE_UNITY "Compile the files of each directory together" ON)
set(LANESCOPE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
message(STATUS "Lanescope: CUDA backend ${LANESCOPE_CUDA}, window ${LANESCOPE_WINDOW}")

if(LANESCOPE_CUDA)
  include(LanescopeCuda)
endif()

# Contraction stays off so that every backend and instruction set rounds alike.
function(lanescope_target target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off>
    $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false --expt-relaxed-constexpr -Xcompiler=-Wall,-ffp-contract=off>)
  if(LANESCOPE_WERROR)
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
  if(LANESCOPE_SANITIZE)
    # The assertions catch what stays inside its allocation, such as a missing key of a const JSON object.
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${LANESCOPE_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                                -UNDEBUG -D_GLIBCXX_ASSERTIONS>)
    target_link_options(${target} PUBLIC -fsanitize=${LANESCOPE_SANITIZE})
  else()
    # The distribution's libstdc++ may be older than the compiler's, and the .deb has to run with it.
    target_link_options(${target} PRIVATE -static-libstdc++)
  endif()
endfunction()

# For code outside the hot loops: -O1 compiles in half the time of -O3, and -O0 in a third under the sanitizers.
function(lanescope_reduce_optimization target)
  if(LANESCOPE_SANITIZE)
    target_compile_options(${target} PRIVATE -O0)
  else()
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
  endif()
endfunction()

# Compiles the target's files of each directory as one translation unit, which instantiates the templates of the
# standard library, fmt and nlohmann-json once. Names in unnamed namespaces must so be unique in their directory.
# The topics under `study` count as one directory.
function(lanescope_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LANESCOPE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH directory)
    string(REGEX REPLACE "/study/[a-z]+$" "/study" directory ${directory})
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
