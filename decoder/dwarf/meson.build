# Files, lines and inlined calls, from debug information.
decoder_sources += files(
  'debug_info.c',
  'function_names.c',
  'scopes.c',
  'sections.c',
  'split.c',
)
decoder_needs += [dependency('libdw', include_type: 'system'), dependency('libdeflate')]
