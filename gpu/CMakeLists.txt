file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(lanescope_gpu STATIC ${sources})
add_library(Lanescope::gpu ALIAS lanescope_gpu)
lanescope_target(lanescope_gpu)
# The static runtime loads the driver on first use, so programs also start on machines without one.
set_target_properties(lanescope_gpu PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_link_libraries(lanescope_gpu PUBLIC Lanescope::core PRIVATE CUDA::cudart_static)
target_compile_options(lanescope_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)

# The recorder needs only CUPTI's headers. It exports nothing but its entry, as it is loaded into other programs.
find_path(CUPTI_INCLUDE_DIRECTORY cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
if(LANESCOPE_PROGRAMS AND CUPTI_INCLUDE_DIRECTORY AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.4)
  find_package(nlohmann_json 3.11 REQUIRED)
  add_library(lanescope-capture MODULE capture/injection.cpp)
  lanescope_target(lanescope-capture)
  lanescope_reduce_optimization(lanescope-capture)
  set_target_properties(lanescope-capture PROPERTIES CXX_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_include_directories(lanescope-capture SYSTEM PRIVATE ${CUPTI_INCLUDE_DIRECTORY} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(lanescope-capture PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
  target_link_options(lanescope-capture PRIVATE -static-libgcc LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capture/exports.map)
endif()
