record_hooks_sources = files(
  'code_files.c',
  'hooking.c',
)
