# The lower half of libmmprof: from the bytes of each input format to one model.
subdir('base')
subdir('model')
subdir('demangle')
subdir('elf')
subdir('dwarf')
subdir('symbols')
subdir('mm')
subdir('dlang')
subdir('perf/file')
subdir('perf/fields')
subdir('perf')
subdir('input')

decoder_needs = demangle_needs + recorder_needs + [
  json_c,
  zlib,
  dependency('icu-uc', include_type: 'system'),
  # Only its header is used at build time: the library is loaded on demand.
  dependency('libdebuginfod').partial_dependency(compile_args: true),
  dependency('libdeflate'),
  dependency('libdw', include_type: 'system'),
  dependency('libelf', include_type: 'system'),
  dependency('liblzma'),
  dependency('libtraceevent', version: '>=1.5', include_type: 'system'),
  dependency('libzstd'),
]
decoder_library = static_library('mmprof_decoder',
  base_sources,
  model_sources,
  elf_sources,
  dwarf_sources,
  symbols_sources,
  mm_sources,
  dlang_sources,
  perf_file_sources,
  perf_fields_sources,
  perf_sources,
  input_sources,
  c_args: strict_warnings,
  dependencies: [decoder_needs, offline_dep],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
decoder_dep = declare_dependency(
  dependencies: [decoder_needs, offline_dep],
  link_with: [decoder_library, demangle_library],
)
