# From the addresses of a process, running or recorded, to locations.
symbols_sources = files(
  'jit.c',
  'jitdump.c',
  'kernel_symbols.c',
  'locations.c',
  'module.c',
  'module_image.c',
  'recording.c',
  'resolver.c',
  'text_files.c',
  'unwind.c',
  'unwind_code.c',
  'unwind_step.c',
)
