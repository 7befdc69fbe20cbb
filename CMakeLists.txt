cmake_minimum_required(VERSION 3.20)
project(stb VERSION 0.1.0 LANGUAGES C CXX)

option(STB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(STB_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(-Wall -Wextra -Werror -Wshadow
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")
# A section for each function, so that a test can have the linker show what the planner reaches.
add_compile_options(-ffunction-sections -fdata-sections)
add_compile_definitions(_GNU_SOURCE STB_VERSION="${PROJECT_VERSION}")
if(STB_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(STB_SANITIZE)
  # GCC's two shared libraries start more slowly, and the second ignores the option log_path.
  add_link_options("$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
elseif(STB_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libcurl>=7.80 jansson yaml-0.1 libcrypto rdkafka
  libmicrohttpd protobuf)

include(cmake/pages.cmake)
include(cmake/assets.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(REMOVE_ITEM core_sources ${PROJECT_SOURCE_DIR}/src/cli/main.c)
add_library(stb_core STATIC ${core_sources} ${assets_source})
target_include_directories(stb_core PUBLIC src)
target_link_libraries(stb_core PUBLIC PkgConfig::LIBS Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(stb src/cli/main.c)
target_link_libraries(stb PRIVATE stb_core)

include(cmake/package.cmake)

add_subdirectory(tests)
