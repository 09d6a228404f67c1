# Needs a GPU, so it is built on request and is not a test.
add_executable(lanescope-check-casts EXCLUDE_FROM_ALL casts.cu)
lanescope_target(lanescope-check-casts)
target_include_directories(lanescope-check-casts PRIVATE ${PROJECT_SOURCE_DIR})
