find_package(Qt6 REQUIRED COMPONENTS Test)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanescope-window-tests ${sources} ../support/golden.cpp)
lanescope_target(lanescope-window-tests)
target_link_libraries(lanescope-window-tests PRIVATE Lanescope::ui lanescope_backends Qt6::Test GTest::gmock_main)
lanescope_unity_build(lanescope-window-tests)
target_compile_definitions(lanescope-window-tests PRIVATE LANESCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(lanescope-window-tests PRIVATE -O0)
add_dependencies(lanescope-window-tests lanescope)
# Mesa's driver leaks and is then unloaded, so no suppression can name it. The soak watches the heap instead.
gtest_discover_tests(lanescope-window-tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES RESOURCE_LOCK display ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)

add_executable(lanescope-window-bench ../bench/window_bench.cpp)
lanescope_target(lanescope-window-bench)
target_compile_options(lanescope-window-bench PRIVATE -O0)
target_link_libraries(lanescope-window-bench PRIVATE Lanescope::ui lanescope_backends Qt6::Test)
