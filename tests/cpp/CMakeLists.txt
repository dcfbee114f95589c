find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(edgewise_tests ${sources})
target_include_directories(edgewise_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(edgewise_tests PRIVATE edgewise hwy::hwy GTest::gmock GTest::gtest_main)
add_test(NAME edgewise_tests COMMAND edgewise_tests --gtest_brief=1)
