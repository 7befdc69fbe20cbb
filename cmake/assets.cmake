# Compiles the files that the binary carries with it into one C file (see src/base/assets.h).
# Included, it declares the rule; run as a script by that rule, it writes the file.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    examples/* src/*.py src/*.xml src/cli/shells/* src/cli/workflows/* ui/index.html ui/icon.svg)
  list(FILTER assets EXCLUDE REGEX "/(target|\\.streambuild|__pycache__)/|_local\\.toml$")
  set(assets_source ${PROJECT_BINARY_DIR}/assets.c)
  add_custom_command(OUTPUT ${assets_source}
    COMMAND ${CMAKE_COMMAND} "-Dassets=${assets}" "-Dbuilt=${page_bundles}"
      -Dbuild_folder=${PROJECT_BINARY_DIR} -Doutput=${assets_source} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${assets} ${page_bundle_files} ${CMAKE_CURRENT_LIST_FILE}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
  return()
endif()

set(code "#include \"base/assets.h\"\n\nconst Asset assets[] = {\n")
foreach(path ${assets} ${built})
  list(FIND built ${path} position)
  set(file ${path})
  if(position GREATER -1)
    set(file ${build_folder}/${path})
  endif()
  file(READ ${file} hex HEX)
  file(SIZE ${file} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND code "    {\"${path}\", \"${bytes}\", ${size}},\n")
endforeach()
file(WRITE ${output} "${code}    {0},\n};\n")
