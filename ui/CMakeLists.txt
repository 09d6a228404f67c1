find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets OpenGL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(imgui REQUIRED IMPORTED_TARGET imgui)

# Dear ImGui draws its own text, so the program carries the font that the rest of the canvas uses.
find_file(LANESCOPE_MONO_FONT DejaVuSansMono.ttf REQUIRED
          PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-mono-fonts dejavu TTF)
set_source_files_properties(${LANESCOPE_MONO_FONT} PROPERTIES QT_RESOURCE_ALIAS mono.ttf)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_library(lanescope_ui STATIC ${sources})
add_library(Lanescope::ui ALIAS lanescope_ui)
lanescope_target(lanescope_ui)
set_target_properties(lanescope_ui PROPERTIES AUTOMOC ON)
qt_add_resources(lanescope_ui fonts PREFIX /fonts FILES ${LANESCOPE_MONO_FONT})
qt_add_resources(lanescope_ui icons PREFIX / BASE ../resources FILES ../resources/icons/lanescope.png)
target_link_libraries(lanescope_ui
  PUBLIC Lanescope::core Qt6::Widgets
  PRIVATE Qt6::OpenGL PkgConfig::imgui ${CMAKE_DL_LIBS})
target_compile_definitions(lanescope_ui PUBLIC QT_NO_KEYWORDS)
lanescope_unity_build(lanescope_ui)
lanescope_reduce_optimization(lanescope_ui)
# The time of a frame is spent in Qt and in the core library, so these files can afford libstdc++'s checks.
target_compile_options(lanescope_ui PRIVATE -D_GLIBCXX_ASSERTIONS)
