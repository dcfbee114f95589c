add_library(bench_operations OBJECT operations.cpp)
target_link_libraries(bench_operations PUBLIC edgewise)

add_executable(bench_speed speed.cpp)
target_link_libraries(bench_speed PRIVATE bench_operations)

# It replaces a function of the shared library with its own.
add_executable(bench_scaling scaling.cpp)
target_include_directories(bench_scaling PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_scaling PRIVATE bench_operations)
