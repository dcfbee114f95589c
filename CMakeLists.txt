cmake_minimum_required(VERSION 3.25)
project(edgewise VERSION 0.1.0 LANGUAGES CXX)

option(EDGEWISE_PYTHON "Build the Python extension" OFF)
option(EDGEWISE_TESTS "Build the C++ tests" OFF)
option(EDGEWISE_BENCH "Build the C++ benchmarks" OFF)
option(EDGEWISE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(EDGEWISE_FUZZ "Build the fuzzer, with Clang" OFF)
option(EDGEWISE_BUNDLE_OPENMP "Put a copy of libgomp beside the Python extension" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
include(cmake/highway.cmake)

# Finding the edges that tied for a max recomputes their messages, which must round the same way
# everywhere; so a multiplication and an addition fuse only where the code says so.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wno-missing-field-initializers>")
if(EDGEWISE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# The Python extension holds the whole library, and the GPU backends lie beside whichever file does.
include(GNUInstallDirs)
if(EDGEWISE_PYTHON)
  set(library_type STATIC)
  set(library_place DESTINATION edgewise COMPONENT python)
else()
  set(library_type SHARED)
  set(library_place DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

file(GLOB checks CONFIGURE_DEPENDS src/ops/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/cpu/*.cpp)
if(NOT EDGEWISE_PYTHON)
  file(GLOB c_api CONFIGURE_DEPENDS src/c_api/*.cpp)
endif()
add_library(edgewise ${library_type} ${kernels} ${checks} ${c_api})
add_library(edgewise::edgewise ALIAS edgewise)
set_target_properties(edgewise PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} DEFINE_SYMBOL "")
target_compile_features(edgewise PUBLIC cxx_std_20)
target_include_directories(edgewise PRIVATE src PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(edgewise PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

include(cmake/gpu.cmake)

if(EDGEWISE_PYTHON)
  add_subdirectory(python/bindings)
else()
  include(cmake/install.cmake)
endif()
if(EDGEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(EDGEWISE_BENCH)
  add_subdirectory(bench/cpp)
endif()
if(EDGEWISE_FUZZ)
  # Only the checks guide the fuzzer; counters in the kernels would slow every test.
  set_source_files_properties(${checks} ${c_api} PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  add_executable(c_api_fuzzer tests/fuzz/c_api_fuzzer.cpp)
  target_compile_options(c_api_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(c_api_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(c_api_fuzzer PRIVATE edgewise)
  add_test(NAME fuzz COMMAND c_api_fuzzer -seed=1 -runs=40000 -max_len=1024 -len_control=0 -verbosity=0)
endif()
