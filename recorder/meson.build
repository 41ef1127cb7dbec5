subdir('os')
subdir('format')
subdir('store')
subdir('lanes')
subdir('handles')
subdir('tree')
subdir('api')

# The handle API and what lies under it. The commands and libmmprof link this alone, so that they
# do not start recording themselves when MMREC_OUTPUT is set.
recorder_core_sources = counters_sources + [
  os_sources,
  format_sources,
  store_sources,
  lanes_sources,
  handles_sources,
  tree_sources,
]
recorder_needs = [threads, libdl, liburing]
# A program may bind a static library's calls lazily, which takes several KiB of its stack.
recorder_args = strict_warnings + cc.get_supported_arguments('-fno-plt')
# gcc would pass a scope's two words through a vector register and the stack.
recorder_args += cc.get_supported_arguments('-fno-tree-slp-vectorize')

recorder_core = static_library('mmrec_core', recorder_core_sources,
  c_args: recorder_args,
  dependencies: recorder_needs,
  gnu_symbol_visibility: 'hidden',
  include_directories: root_include,
  pic: true,
)
recorder_core_dep = declare_dependency(
  dependencies: recorder_needs,
  include_directories: root_include,
  link_with: recorder_core,
)

libmmrec = both_libraries('mmrec', macro_sources, api_sources,
  c_args: recorder_args,
  dependencies: recorder_needs,
  gnu_symbol_visibility: 'hidden',
  include_directories: root_include,
  install: true,
  link_args: cc.get_supported_link_arguments(
    '-Wl,--version-script=' + meson.current_source_dir() / 'libmmrec.map',
    # dlclose must not unmap the flusher's code.
    '-Wl,-z,nodelete',
    # Lazy binding would run the dynamic linker inside signal handlers.
    '-Wl,-z,now',
  ),
  link_depends: 'libmmrec.map',
  objects: recorder_core.extract_objects(recorder_core_sources),
  version: abi_version + '.1.0',
)
mmrec_dep = declare_dependency(include_directories: '.', link_with: libmmrec.get_shared_lib())
mmrec_static_dep = declare_dependency(
  dependencies: recorder_needs,
  include_directories: '.',
  link_with: libmmrec.get_static_lib(),
)
offered_libraries = {'mmrec': {
  'header': files('mmrec.h'),
  'needs': recorder_needs,
  'shared': libmmrec.get_shared_lib(),
  'static': libmmrec.get_static_lib(),
}}

install_headers('mmrec.h')
pkgconfig.generate(libmmrec,
  description: 'Records scopes, instants and values in the .mm_profdata format',
)
