# A library that takes three folders, each in another way, then installs and exports itself.
cmake_minimum_required(VERSION 3.22...3.24)
project(parent LANGUAGES CXX)

add_subdirectory(third_party/stridegen)
include(FetchContent)
FetchContent_Declare(fetched URL ${FETCHED_ARCHIVE})
FetchContent_MakeAvailable(fetched)
find_package(installed 0.1 REQUIRED)

add_library(parent STATIC parent.cpp)
target_link_libraries(parent PRIVATE stridegen::stridegen fetched::fetched installed::installed)

install(TARGETS parent EXPORT parentTargets)
install(EXPORT parentTargets NAMESPACE parent:: DESTINATION lib/cmake/parent)
install(FILES parentConfig.cmake DESTINATION lib/cmake/parent)
export(EXPORT parentTargets NAMESPACE parent::)
