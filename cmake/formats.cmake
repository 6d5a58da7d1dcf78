# The libraries behind file formats.
find_package(ZLIB REQUIRED)
target_link_libraries(mooncube PRIVATE ZLIB::ZLIB)
