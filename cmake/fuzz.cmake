# The libFuzzer program for the file readers; tools/fuzz builds and runs it. Only the readers and what they
# call directly are instrumented and optimised, which keeps the build short.
set(sanitizers address,undefined,float-cast-overflow)
file(GLOB_RECURSE fuzzed_sources CONFIGURE_DEPENDS plugin/io/*.c plugin/formats/*.c plugin/core/*.c plugin/array/layout.c)
list(FILTER fuzzed_sources EXCLUDE REGEX /hdf5/helper/) # a program of its own
file(GLOB target_sources CONFIGURE_DEPENDS spec/fuzz/*.c)
set_source_files_properties(
  ${fuzzed_sources} ${target_sources}
  PROPERTIES COMPILE_OPTIONS "-O1;-Wno-pass-failed;-gline-tables-only;-fsanitize=fuzzer-no-link,${sanitizers};-fno-sanitize-recover=all")
# The program takes its targets from the library's own registries.
set_target_properties(mooncube PROPERTIES C_VISIBILITY_PRESET default)
# The library's calls of open go to the program, which confines them to its own folder.
target_link_options(mooncube PRIVATE -Wl,--wrap=open64)

add_executable(fuzz_readers ${target_sources})
set_target_properties(fuzz_readers PROPERTIES C_VISIBILITY_PRESET default ENABLE_EXPORTS ON BUILD_RPATH_USE_ORIGIN ON)
target_link_libraries(fuzz_readers PRIVATE mooncube)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer,${sanitizers})
