# Functions of ELF files, their demangled names, and choosing among them by glob.
libelf = dependency('libelf', include_type: 'system')
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
# Only its header is used at build time: the library is loaded on demand.
libdebuginfod = dependency('libdebuginfod').partial_dependency(compile_args: true)
elf_needs = [glib, libelf, libiberty, zlib, dependency('liblzma'), libdebuginfod, libdl, threads]

elf_core = static_library('mmprof_elf',
  'assembly.c',
  'binary.c',
  'binary_cache.c',
  'debug_file.c',
  'demangle.c',
  'demangle_clang.c',
  'demangle_d.c',
  'functions.c',
  'go_table.c',
  'libraries.c',
  'mapping_guard.c',
  'regular_file.c',
  'selection.c',
  'stubs.c',
  'unwind_table.c',
  c_args: strict_warnings,
  dependencies: elf_needs,
  gnu_symbol_visibility: 'hidden',
  include_directories: root_include,
  pic: true,
)
elf_dep = declare_dependency(
  dependencies: elf_needs,
  include_directories: root_include,
  link_with: elf_core,
)
