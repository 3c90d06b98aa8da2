# Builds the web page's sources, and KaTeX from its package, into ponder_front.


find_path(KATEX_DIR katex.min.css PATH_SUFFIXES share/javascript/katex
          DOC "The folder with katex.min.js, katex.min.css and fonts/")
if(NOT KATEX_DIR)
    message(FATAL_ERROR "KaTeX was not found. Install libjs-katex, or unpack a release of KaTeX "
                        "and name its folder with -DKATEX_DIR=FOLDER.")
endif()

# Writes KaTeX's style sheet with each font inside it. Of a font's three formats, WOFF2 is kept.
function(inline_katex_fonts output)
    file(READ "${KATEX_DIR}/katex.min.css" css)
    string(REGEX MATCHALL "src:url\\(fonts/[^;}]*" sources "${css}")
    foreach(source IN LISTS sources)
        string(REGEX MATCH "fonts/[^)]*\\.woff2" font "${source}")
        execute_process(COMMAND base64 INPUT_FILE "${KATEX_DIR}/${font}" OUTPUT_VARIABLE data
                        COMMAND_ERROR_IS_FATAL ANY)
        string(REPLACE "\n" "" data "${data}")
        string(REPLACE "${source}" "src:url(data:font/woff2;base64,${data})" css "${css}")
    endforeach()
    file(CONFIGURE OUTPUT "${output}" CONTENT "@css@" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${KATEX_DIR}/katex.min.css")
endfunction()

set(katex_style "${CMAKE_CURRENT_BINARY_DIR}/embedded/katex.css")
inline_katex_fonts("${katex_style}")

# The scripts become one module, so they share one scope. main.js starts the page and comes last.
set(page_scripts dom.js maths.js prose.js changes.js steps.js tree.js detail.js summary.js
                 client.js form.js main.js)
set(page_styles base.css form.css tree.css detail.css)
list(TRANSFORM page_scripts PREPEND src/server/page/)
list(TRANSFORM page_styles PREPEND src/server/page/)

embed_files(ponder_front PAGE_BODY src/server/page/body.html)
embed_files(ponder_front PAGE_STYLE "${katex_style}" ${page_styles})
embed_files(ponder_front PAGE_SCRIPT ${page_scripts})
embed_files(ponder_front PAGE_KATEX "${KATEX_DIR}/katex.min.js")
