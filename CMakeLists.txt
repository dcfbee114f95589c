cmake_minimum_required(VERSION 3.25)
project(edgewise VERSION 0.1.0 LANGUAGES CXX)

option(EDGEWISE_PYTHON "Build the Python extension" OFF)
option(EDGEWISE_TESTS "Build the C++ tests" OFF)
option(EDGEWISE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/cpu/*.cpp src/ops/*.cpp)
add_library(edgewise ${sources})
add_library(edgewise::edgewise ALIAS edgewise)
target_compile_features(edgewise PUBLIC cxx_std_20)
target_include_directories(edgewise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(edgewise PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

include(cmake/gpu.cmake)

if(EDGEWISE_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(EDGEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
