# A user's project, built against an installed edgewise.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES C CXX)
enable_testing()

find_package(edgewise CONFIG REQUIRED)
add_executable(from_cpp from_cpp.cpp)
target_link_libraries(from_cpp PRIVATE edgewise::edgewise)
add_test(NAME from_cpp COMMAND from_cpp)

find_package(PkgConfig REQUIRED)
pkg_check_modules(edgewise_pc REQUIRED IMPORTED_TARGET edgewise)
add_executable(from_c from_c.c)
target_compile_options(from_c PRIVATE -std=c99 -pedantic -Wall -Werror)
target_link_libraries(from_c PRIVATE PkgConfig::edgewise_pc)
add_test(NAME from_c COMMAND from_c)

find_package(Torch REQUIRED)
add_executable(from_libtorch from_libtorch.cpp)
target_link_libraries(from_libtorch PRIVATE edgewise::edgewise ${TORCH_LIBRARIES})
add_test(NAME from_libtorch COMMAND from_libtorch)
