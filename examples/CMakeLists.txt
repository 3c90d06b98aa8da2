# Builds the examples against an installed ponder. Outside the usual folders, name its prefix with
# -DCMAKE_PREFIX_PATH=FOLDER.
cmake_minimum_required(VERSION 3.20)
project(ponder_examples LANGUAGES C)

find_package(ponder REQUIRED)

foreach(name ask check solve)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE ponder::ponder)
endforeach()
