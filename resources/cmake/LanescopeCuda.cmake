# Enables the CUDA language.
find_package(CUDAToolkit 12 REQUIRED)
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

# Each nvcc refuses the releases of g++ that came after it, so the .cu files take the newest one that it accepts.
function(lanescope_nvcc_accepts result compiler)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${compiler} -E -x cu /dev/null
                  OUTPUT_QUIET ERROR_QUIET RESULT_VARIABLE refused)
  if(refused)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(NOT CMAKE_CUDA_COMPILER_LOADED AND NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES ${CMAKE_CXX_COMPILER} g++-15 g++-14 g++-13 g++-12
               VALIDATOR lanescope_nvcc_accepts)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    message(FATAL_ERROR "nvcc ${CUDAToolkit_VERSION} accepts no g++ that is installed. Install an older one beside "
                        "g++ 16, such as g++-12, or build without the GPU: -DLANESCOPE_CUDA=OFF")
  endif()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
elseif(NOT CMAKE_CUDA_ARCHITECTURES)
  # Machine code for Ampere to Blackwell. Turing compiles the compute_75 PTX on first use, and any other GPU the
  # compute_90 PTX, which has cp.async, stmatrix and the FP8 conversions.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
endif()
enable_language(CUDA)
# Programs link with the libstdc++ of the C++ compiler, which the older one's directory would hide.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
