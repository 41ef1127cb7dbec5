# Functions of ELF files, and choosing among them by glob.
elf_sources = files(
  'assembly.c',
  'binary.c',
  'binary_cache.c',
  'debug_file.c',
  'function_globs.c',
  'functions.c',
  'go_table.c',
  'libraries.c',
  'mapping_guard.c',
  'regular_file.c',
  'stubs.c',
  'unwind_table.c',
)
