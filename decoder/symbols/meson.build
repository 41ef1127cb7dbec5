# From the addresses in a perf recording to names.
decoder_sources += files(
  'expression.c',
  'frames.c',
  'identity.c',
  'image.c',
  'jit.c',
  'jitdump.c',
  'kernel.c',
  'module.c',
  'range_map.c',
  'recording.c',
  'resolver.c',
  'text_files.c',
  'unwind.c',
  'unwind_rules.c',
  'warnings.c',
)
decoder_needs += dependency('libdw', include_type: 'system')
