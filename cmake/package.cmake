# What `make install` copies, the .deb that `make package` makes of it, and the program that
# packaging/bundle puts into the wheel and the tarball.
include(GNUInstallDirs)

set(man_page ${PROJECT_BINARY_DIR}/stb.1)
add_custom_command(OUTPUT ${man_page}.gz
  COMMAND stb _manual < ${PROJECT_SOURCE_DIR}/packaging/stb.1.in > ${man_page}
  COMMAND gzip -9 --no-name --force ${man_page}
  DEPENDS stb packaging/stb.1.in)
add_custom_target(manual ALL DEPENDS ${man_page}.gz)

install(TARGETS stb)
install(FILES ${man_page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/copyright
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/notices > ${PROJECT_BINARY_DIR}/copyright
  DEPENDS stb LICENSE packaging/notices packaging/tomlplusplus.LICENSE ui/package-lock.json)
add_custom_target(notices ALL DEPENDS ${PROJECT_BINARY_DIR}/copyright)
install(FILES ${PROJECT_BINARY_DIR}/copyright TYPE DOC)

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES src/cli/shells/stb.bash DESTINATION ${data}/bash-completion/completions RENAME stb)
install(FILES src/cli/shells/stb.fish DESTINATION ${data}/fish/vendor_completions.d)
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES src/cli/shells/stb.zsh DESTINATION ${data}/zsh/${folder} RENAME _stb)
endforeach()

# The same objects, linked again. C++ is linked in, since its shared libraries would need a newer
# glibc than all the others do. The search path is an RPATH, which unlike a RUNPATH also serves the
# libraries' own libraries, so that they can be shipped unmodified.
add_executable(stb_portable EXCLUDE_FROM_ALL src/cli/main.c packaging/unwind_tables.c)
target_link_libraries(stb_portable PRIVATE stb_core -l:libprotobuf.a)
target_link_options(stb_portable PRIVATE -s -static-libstdc++ -static-libgcc
  LINKER:--as-needed,--gc-sections,--disable-new-dtags,--wrap=_dl_find_object)
set_target_properties(stb_portable PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib/streambuild-c" BUILD_WITH_INSTALL_RPATH ON)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The StreamBuild in C authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "builds streaming SQL models in ClickHouse")
set(CPACK_PACKAGE_DESCRIPTION
  "Creates tables and materialized views from one SELECT for each model, and
rebuilds a changed model from retained history while new rows keep arriving.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For an option, not a symbol, so it is not found by itself.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.80)")
# npm fetches the embedded ClickHouse, and Python runs macros.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, npm, python3")
include(CPack)
