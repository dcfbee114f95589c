# Builds libedgewise_cuda.so and libedgewise_hip.so from the same sources, and lists the kinds that
# it built in gpu_kinds.

set(EDGEWISE_GPU "auto" CACHE STRING "GPU backends: auto (those with a toolkit), none, cuda, hip or cuda;hip")
set(EDGEWISE_HIP_ARCHITECTURES "gfx90a" CACHE STRING "AMD targets")
option(EDGEWISE_GPU_REPORT "Print each kernel's registers and spills while compiling" OFF)

file(GLOB gpu_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/gpu/*.cpp)
set(gpu_kinds ${EDGEWISE_GPU})
list(REMOVE_ITEM gpu_kinds auto none)
if(NOT EDGEWISE_GPU STREQUAL "none")
  find_program(HIPCC hipcc HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
endif()
if(EDGEWISE_GPU STREQUAL "auto")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    list(APPEND gpu_kinds cuda)
  endif()
  find_path(ROCPRIM_INCLUDE rocprim/rocprim.hpp HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
  if(HIPCC AND ROCPRIM_INCLUDE)
    list(APPEND gpu_kinds hip)
  endif()
endif()

if("cuda" IN_LIST gpu_kinds)
  set(architectures_given "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
  enable_language(CUDA)
  if(NOT architectures_given)
    # Code for x.0 runs on every x.y. The last entry also carries PTX, for later GPUs.
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.8)
      set(architectures 75-real 80-real 90)
    else()
      set(architectures 75-real 80-real 90-real 100-real 120)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "NVIDIA targets" FORCE)
  endif()
  add_library(edgewise_cuda MODULE ${gpu_sources})
  set_source_files_properties(${gpu_sources} PROPERTIES LANGUAGE CUDA)
  set_target_properties(edgewise_cuda PROPERTIES
    CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(edgewise_cuda PRIVATE include src)
  target_compile_options(edgewise_cuda PRIVATE --fmad=false --threads=0 -Xfatbin=-compress-all
    $<$<BOOL:${EDGEWISE_GPU_REPORT}>:--resource-usage>)
  # The static runtime's symbols must not meet those of PyTorch's own.
  target_link_options(edgewise_cuda PRIVATE LINKER:--exclude-libs,ALL)
  install(TARGETS edgewise_cuda LIBRARY ${library_place})
endif()

# CMake's own HIP language does not find the layout of every distribution's ROCm; hipcc does.
if("hip" IN_LIST gpu_kinds)
  list(TRANSFORM EDGEWISE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
  set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC} ${targets} -fPIC)
  set(objects)
  foreach(source IN LISTS gpu_sources)
    cmake_path(GET source STEM name)
    set(object ${PROJECT_BINARY_DIR}/hip_${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d COMMAND_EXPAND_LISTS
      COMMAND ${hipcc} -std=c++20 -O3 -ffp-contract=off -fvisibility=hidden -MD -MF ${object}.d
        $<$<BOOL:${EDGEWISE_GPU_REPORT}>:-Rpass-analysis=kernel-resource-usage>
        -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src -c ${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()
  set(library ${PROJECT_BINARY_DIR}/libedgewise_hip.so)
  add_custom_command(OUTPUT ${library} DEPENDS ${objects} COMMAND ${hipcc} -shared ${objects} -o ${library})
  add_custom_target(edgewise_hip ALL DEPENDS ${library})
  install(PROGRAMS ${library} ${library_place})
endif()
