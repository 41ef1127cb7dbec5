# From the addresses of a process, running or recorded, to locations.
decoder_sources += files(
  'birth.c',
  'expression.c',
  'identity.c',
  'image.c',
  'jit.c',
  'jit_history.c',
  'jitdump.c',
  'kernel.c',
  'locations.c',
  'module.c',
  'range_map.c',
  'recording.c',
  'resolver.c',
  'text_files.c',
  'unwind.c',
  'unwind_code.c',
  'unwind_leaf.c',
  'unwind_rules.c',
  'unwind_step.c',
  'warnings.c',
)
decoder_needs += dependency('libdw', include_type: 'system')
