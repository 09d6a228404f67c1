# What `cmake --install` and `cpack` take.
include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_SOURCE_DIR}/resources/packaging)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Lanescope)
set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/lanescope)

function(install_library name)
  set_target_properties(lanescope_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS lanescope_${name} EXPORT lanescope_${name} INCLUDES DESTINATION ${include_dir})
  install(EXPORT lanescope_${name} NAMESPACE Lanescope:: DESTINATION ${package_dir})
endfunction()

# Installs the headers that the manual names, and every header that they include.
function(install_headers)
  set(pending ${ARGN})
  set(installed)
  while(pending)
    list(POP_BACK pending header)
    if(NOT header IN_LIST installed)
      list(APPEND installed ${header})
      cmake_path(GET header PARENT_PATH directory)
      install(FILES ${header} DESTINATION ${include_dir}/${directory})
      file(STRINGS ${header} includes REGEX "^#include \"")
      list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
      list(APPEND pending ${includes})
    endif()
  endwhile()
endfunction()

install_library(core)
file(GLOB element_headers RELATIVE ${PROJECT_SOURCE_DIR} core/element/*.hpp)
install_headers(
  core/banks/solver.hpp core/banks/wavefronts.hpp core/checkpoint/checkpoint.hpp core/checkpoint/verification.hpp
  core/compute/backend.hpp core/compute/backend_team.hpp core/cpu/cpu_backend.hpp core/expr/program.hpp
  core/io/tensor_file.hpp core/layout/composition.hpp core/layout/facts.hpp core/layout/inverse.hpp
  core/layout/tiling.hpp core/numerics/recipe.hpp core/numerics/trial.hpp core/study/workspace_file.hpp
  ${element_headers})
if(LANESCOPE_CUDA)
  install_library(gpu)
  install_headers(gpu/cuda_backend.hpp)
endif()
configure_file(resources/cmake/LanescopeConfig.cmake.in package/LanescopeConfig.cmake @ONLY)
write_basic_package_version_file(package/LanescopeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lanescope)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lanescope)
if(LANESCOPE_PROGRAMS)
  install(TARGETS lanescope-cli)
  if(TARGET lanescope-capture)
    install(TARGETS lanescope-capture DESTINATION ${CMAKE_INSTALL_LIBDIR}/lanescope)
  endif()
  install(FILES ${packaging}/lanescope-cli.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
if(LANESCOPE_PROGRAMS AND LANESCOPE_WINDOW)
  install(TARGETS lanescope)
  install(FILES ${packaging}/lanescope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${packaging}/lanescope.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES ${packaging}/lanescope.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages)
  install(FILES resources/icons/lanescope.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
  # Qt loads these at run time, so dpkg-shlibdeps does not see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Lanescope maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Shows CuTe and Triton layouts with their bank conflicts, the error of FP8 and FP4 \
recipes,\nand expert routing, on the GPU or the CPU. It also holds the C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libelf-dev, libfmt-dev, libtbb-dev, libzip-dev, nlohmann-json3-dev, pkg-config")
include(CPack)
