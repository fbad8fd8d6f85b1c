# A program that knows only the installed packages, and does not enable CUDA.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(stridegen 99 QUIET)
if(stridegen_FOUND OR NOT stridegen_CONSIDERED_VERSIONS)
  message(FATAL_ERROR "The version file did not turn down version 99")
endif()
find_package(parent REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE parent::parent stridegen::stridegen)
