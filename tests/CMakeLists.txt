# Nothing here is part of the default build; `make test` asks for the target `test_programs`.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
target_link_libraries(unit_tests PRIVATE stb_core PkgConfig::CMOCKA)
add_custom_target(test_programs DEPENDS stb unit_tests)

# Each file in tools/ is a small program that the end-to-end tests drive.
file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tool_sources})
  get_filename_component(tool ${source} NAME_WE)
  add_executable(${tool} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${tool} PRIVATE stb_core)
  add_dependencies(test_programs ${tool})
endforeach()

# For the tests in golden/: one plans from a catalog in a file, and the other records such a file.
add_executable(plan_probe EXCLUDE_FROM_ALL
  golden/tool/plan.c golden/tool/catalog_read.c golden/tool/workflow_text.c)
add_executable(catalog_probe EXCLUDE_FROM_ALL golden/tool/record.c golden/tool/catalog_write.c)
foreach(tool plan_probe catalog_probe)
  target_link_libraries(${tool} PRIVATE stb_core)
  add_dependencies(test_programs ${tool})
endforeach()

if(STB_SANITIZE OR STB_SANITIZE_THREADS)
  set(engine_host_sources engine/serve.c base/arena.c base/buf.c base/environment.c base/file.c
    base/list.c base/platform.c base/text.c)
  list(TRANSFORM engine_host_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_executable(engine_host engine_host.c ${engine_host_sources})
  target_include_directories(engine_host PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(engine_host PRIVATE -fno-sanitize=all)
  target_link_options(engine_host PRIVATE -fno-sanitize=all)
  target_compile_definitions(stb_core PRIVATE STB_ENGINE_HOST="$<TARGET_FILE:engine_host>")
  add_dependencies(stb engine_host)
endif()

if(STB_SANITIZE_THREADS)
  target_sources(stb_core INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/threads/c11_threads.c)
endif()
