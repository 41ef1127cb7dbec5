record_hooks_sources = files(
  'code_files.c',
  'detection.c',
  'filter_server.c',
  'function_labels.c',
  'hooking.c',
)
