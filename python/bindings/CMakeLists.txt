find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE edgewise)
install(TARGETS _core LIBRARY ${library_place})

# The copy keeps its name, so that a process has one libgomp and one pool whatever it imports first.
# PyTorch's is preferred, as it may be newer.
if(EDGEWISE_BUNDLE_OPENMP)
  find_library(gomp_link libgomp.so.1 REQUIRED)
  file(REAL_PATH ${gomp_link} gomp_file)
  install(FILES ${gomp_file} RENAME libgomp.so.1 ${library_place})
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/../torch/lib;$ORIGIN")
endif()
