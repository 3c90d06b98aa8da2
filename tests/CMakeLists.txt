# Every test_*.c is one cmocka program, labelled with its folder:
#   unit      needs no model and no service
#   real      runs SmolLM2-135M or an encoder, downloaded on first use
#   services  needs a server: llama-server, MediaWiki or OpenSearch
pkg_check_modules(TEST_LIBS REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ponder_front PkgConfig::TEST_LIBS)
target_compile_definitions(test_support PUBLIC
    TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}" PONDER_COMMAND="$<TARGET_FILE:ponder_command>")

foreach(label unit real services)
    file(GLOB sources CONFIGURE_DEPENDS ${label}/test_*.c)
    foreach(source ${sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE test_support)
        add_dependencies(${name} ponder_command)
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600)
    endforeach()
endforeach()

# Drivers that the benchmarks and reference checks call.
file(GLOB drivers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/*.c)
foreach(source ${drivers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
endforeach()

# The check that tests/cross/run.sh builds for other processors, for this one.
add_executable(check_kernel cross/check_kernel.c)
target_link_libraries(check_kernel PRIVATE test_support)

# Fuzz targets always compile, so that they cannot rot. They link only under libFuzzer,
# which scripts/fuzz.sh configures.
file(GLOB fuzzers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fuzz/*.c)
foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    if(PONDER_SANITIZE MATCHES fuzzer)
        add_executable(${name} ${source})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${name} OBJECT ${source})
    endif()
    target_link_libraries(${name} PRIVATE test_support)
endforeach()
target_link_options(fuzz_protocol PRIVATE LINKER:--wrap=http_send)

# ThreadSanitizer has to be told of GLib's locks. Under it, every program links these wrappers.
add_library(glib_locks OBJECT threads/glib_locks.c)
target_link_libraries(glib_locks PRIVATE ponder_deps)
add_executable(check_races threads/check_races.c)
target_link_libraries(check_races PRIVATE ponder_static)
if(PONDER_SANITIZE MATCHES thread)
    target_sources(ponder_static PRIVATE $<TARGET_OBJECTS:glib_locks>)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS threads/glib_locks.c)
    file(STRINGS threads/glib_locks.c wrapped REGEX "^WRAP")
    list(TRANSFORM wrapped REPLACE "^WRAP.([a-z_]+).*" "LINKER:--wrap=\\1")
    target_link_options(ponder_static INTERFACE ${wrapped})
endif()
