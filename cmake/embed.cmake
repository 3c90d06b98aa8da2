# embed_files(TARGET NAME FILE...) gives TARGET's C code `extern const char NAME[]`: the text of the
# files, one after another, and a NUL. It is made again whenever one of them changes.
#
# The build runs this same file as a script, with NAME, OUTPUT and FILES set.
if(CMAKE_SCRIPT_MODE_FILE)
    set(bytes "")
    foreach(path IN LISTS FILES)
        file(READ "${path}" hex HEX)
        string(APPEND bytes "${hex}0a")
    endforeach()
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    file(WRITE "${OUTPUT}" "extern const char ${NAME}[];\nconst char ${NAME}[] = \"${bytes}\";\n")
    return()
endif()

function(embed_files target name)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.c")
    set(files "")
    foreach(path IN LISTS ARGN)
        get_filename_component(path "${path}" ABSOLUTE)
        list(APPEND files "${path}")
    endforeach()
    add_custom_command(
        OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DOUTPUT=${output}" "-DFILES=${files}"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        COMMENT "Embedding ${name}"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}")
endfunction()
