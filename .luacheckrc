std = "luajit"
max_line_length = 120
include_files = { "**/*.lua", "rockspec/*.rockspec", ".busted", ".luacheckrc" }
exclude_files = { "build/", "build.luarocks/", "build-*/", ".tools/" }
files["spec/"] = { std = "+busted" }
