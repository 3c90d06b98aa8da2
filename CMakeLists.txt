cmake_minimum_required(VERSION 3.20)
project(ponder VERSION 0.2.0 LANGUAGES C)

option(PONDER_WERROR "Treat compiler warnings as errors" OFF)
option(PONDER_TESTS "Build the tests, fuzz targets and benchmark drivers" OFF)
set(PONDER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The compiler may not fuse a multiply and an add on its own: the engine promises the same bits
# for a row wherever it falls in a batch, so every code path must round alike.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE PONDER_VERSION="${PROJECT_VERSION}")
if(PONDER_WERROR)
    add_compile_options(-Werror)
endif()
if(PONDER_SANITIZE)
    add_compile_options(-g -fsanitize=${PONDER_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${PONDER_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
    glib-2.0 jansson libcurl libarchive icu-uc icu-i18n libpcre2-8 sqlite3 libxml-2.0 libcmark
    gmp mpfr)
add_library(ponder_deps INTERFACE)
target_include_directories(ponder_deps INTERFACE include src)
target_link_libraries(ponder_deps INTERFACE PkgConfig::LIBS Threads::Threads stemmer mpc m)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|front|server)/[^/]*$")

# Only a kernel's own file is compiled for its instruction set; the choice is made at run time.
list(FILTER library_sources EXCLUDE REGEX "/kernel_(avx2|avx512|neon)\\.c$")
function(add_kernel name)
    set(library_sources ${library_sources} src/engine/kernel_${name}.c PARENT_SCOPE)
    set_source_files_properties(src/engine/kernel_${name}.c PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    add_kernel(avx2 -mavx2 -mfma -mf16c)
    add_kernel(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    add_kernel(neon -march=armv8.2-a+dotprod)
endif()

add_library(ponder_objects OBJECT ${library_sources})
target_link_libraries(ponder_objects PUBLIC ponder_deps)
include(cmake/embed.cmake)
embed_files(ponder_objects BUILT_IN_VERIFIER src/model/verifier.json)

# The shared library exports only the public header. The command and the tests link the static one.
add_library(ponder SHARED $<TARGET_OBJECTS:ponder_objects>)
target_link_libraries(ponder PRIVATE ponder_deps)
target_include_directories(ponder INTERFACE include)
set_target_properties(ponder PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(ponder_static STATIC $<TARGET_OBJECTS:ponder_objects>)
target_link_libraries(ponder_static PUBLIC ponder_deps)

# The front ends belong to the command; they are a library only so that tests can link them.
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
file(GLOB front_sources CONFIGURE_DEPENDS src/front/*.c src/server/*.c)
add_library(ponder_front STATIC ${front_sources})
target_link_libraries(ponder_front PUBLIC ponder_static PkgConfig::HTTPD)
include(cmake/page.cmake)
embed_files(ponder_front OPENAPI_JSON docs/openapi.json)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(ponder_command ${command_sources})
target_link_libraries(ponder_command PRIVATE ponder_front)
set_target_properties(ponder_command PROPERTIES OUTPUT_NAME ponder)

include(cmake/install.cmake)

if(PONDER_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
