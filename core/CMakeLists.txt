find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lanescope_core STATIC ${sources})
add_library(Lanescope::core ALIAS lanescope_core)
lanescope_target(lanescope_core)
target_include_directories(lanescope_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(lanescope_core
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE TBB::tbb PkgConfig::libzip $<BUILD_INTERFACE:FastFloat::fast_float>)
# Not nlohmann/json.hpp: every file would instantiate its templates, and most have no use for them.
target_precompile_headers(lanescope_core PRIVATE
  <algorithm> <functional> <map> <memory> <optional> <span> <variant> <vector> <fmt/ranges.h>)
