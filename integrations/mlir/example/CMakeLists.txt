# A tool with a dialect of its own, which links the installed package.
cmake_minimum_required(VERSION 3.20)
project(NpuOpt LANGUAGES C CXX)

find_package(MLIR REQUIRED CONFIG)
find_package(Tenbuf REQUIRED CONFIG)

add_executable(npu-opt Models.cpp NpuOpt.cpp Passes.cpp)
set_target_properties(npu-opt PROPERTIES UNITY_BUILD ON)
target_compile_options(npu-opt PRIVATE -Wall)
target_link_libraries(npu-opt PRIVATE Tenbuf::Passes MLIR LLVM)
