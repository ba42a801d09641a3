cmake_minimum_required(VERSION 3.20)
project(Tenbuf VERSION 0.1.0 LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(MLIR REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "tenbuf needs MLIR 22, but ${MLIR_DIR} has ${LLVM_PACKAGE_VERSION}")
endif()

get_filename_component(workspace "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)
set(TENBUF_C_LIBRARY "" CACHE FILEPATH "A release build of crates/capi to use, in place of running Cargo")
set(rust_library "${TENBUF_C_LIBRARY}")
if(NOT TENBUF_C_LIBRARY)
  find_program(CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" REQUIRED)
  set(TENBUF_CARGO_DIR "${workspace}/target" CACHE PATH "Where Cargo builds")
  set(rust_library "${TENBUF_CARGO_DIR}/release/${CMAKE_STATIC_LIBRARY_PREFIX}tenbuf_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
  # Cargo knows whether there is anything to do.
  add_custom_target(TenbufRust
    COMMAND "${CARGO}" rustc --locked --release -p tenbuf-capi --crate-type staticlib --target-dir "${TENBUF_CARGO_DIR}"
    WORKING_DIRECTORY "${workspace}"
    BYPRODUCTS "${rust_library}"
    USES_TERMINAL)
endif()
get_filename_component(rust_library_name "${rust_library}" NAME)

# One translation unit reads MLIR's headers once, which takes a quarter of the time.
add_library(TenbufPasses STATIC
  lib/Bufferize.cpp lib/Exchange.cpp lib/Export.cpp lib/Facts.cpp lib/Flow.cpp lib/Import.cpp lib/Items.cpp
  lib/Passes.cpp lib/Rewrite.cpp lib/TensorFacts.cpp)
add_library(Tenbuf::Passes ALIAS TenbufPasses)
set_target_properties(TenbufPasses PROPERTIES
  EXPORT_NAME Passes POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_features(TenbufPasses PUBLIC cxx_std_17)
target_compile_options(TenbufPasses PRIVATE -Wall)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(TenbufPasses PUBLIC -fno-rtti)
endif()
target_include_directories(TenbufPasses
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE "${workspace}/crates/capi/include")
target_include_directories(TenbufPasses SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
# MLIR itself is the tool's to link, in the form that it has chosen.
target_link_libraries(TenbufPasses INTERFACE
  "$<BUILD_INTERFACE:${rust_library}>"
  "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/${rust_library_name}>"
  Threads::Threads ${CMAKE_DL_LIBS} m)
if(TARGET TenbufRust)
  add_dependencies(TenbufPasses TenbufRust)
endif()

# It uses the MLIR of the process that loads it: a second copy would have registries of its own.
add_library(TenbufPlugin MODULE lib/Plugin.cpp)
target_link_libraries(TenbufPlugin PRIVATE TenbufPasses)
if(APPLE)
  target_link_options(TenbufPlugin PRIVATE "LINKER:-undefined,dynamic_lookup")
elseif(TARGET MLIR)
  target_link_libraries(TenbufPlugin PRIVATE MLIR LLVM)
  set_target_properties(TenbufPlugin PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Tenbuf")
install(TARGETS TenbufPasses EXPORT TenbufTargets)
install(TARGETS TenbufPlugin LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(FILES "${rust_library}" TYPE LIB)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT TenbufTargets NAMESPACE Tenbuf:: DESTINATION "${package_dir}")
write_basic_package_version_file(TenbufConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES TenbufConfig.cmake "${CMAKE_CURRENT_BINARY_DIR}/TenbufConfigVersion.cmake" DESTINATION "${package_dir}")
