# The upper half of libmmprof: from the model to every output.
subdir('text')
subdir('costs')
subdir('summary')
subdir('export')
subdir('timeline')
subdir('inspect')
subdir('callgraph')
subdir('annotate')
subdir('growth')
subdir('compare')
subdir('edit')
subdir('export/chrome')
subdir('export/firefox')
subdir('flamegraph')
subdir('gate')
subdir('report')
subdir('measureme')
subdir('api')

# Scripts and styles, by the names under which assets.h has them as C string literals.
assets = custom_target(
  input: 'embed.py',
  output: 'assets.h',
  depfile: 'assets.d',
  command: [
    find_program('python3'), '@INPUT@', '@OUTPUT@', '@DEPFILE@',
    'FLAMEGRAPH_SCRIPT=flamegraph/flamegraph.js',
    'FLAMEGRAPH_STYLE=flamegraph/flamegraph.css',
    'REPORT_PAGE=report/web/page.html',
    'REPORT_SCRIPT=report/web/main.js',
    'REPORT_STYLE=report/web/page.css,report/web/views.css',
  ],
)

analyzers_library = static_library('mmprof_analyzers',
  text_sources,
  costs_sources,
  summary_sources,
  export_sources,
  timeline_sources,
  inspect_sources,
  callgraph_sources,
  annotate_sources,
  growth_sources,
  compare_sources,
  edit_sources,
  export_chrome_sources,
  export_firefox_sources,
  flamegraph_sources,
  gate_sources,
  report_sources,
  measureme_sources,
  api_sources,
  assets,
  c_args: strict_warnings,
  dependencies: decoder_dep,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
# All of libmmprof with its internals in reach, for the command and the unit tests.
analyzers_dep = declare_dependency(dependencies: decoder_dep, link_with: analyzers_library)

libmmprof = shared_library('mmprof',
  dependencies: decoder_dep,
  install: true,
  link_args: cc.get_supported_link_arguments(
    '-Wl,--version-script=' + meson.current_source_dir() / 'libmmprof.map',
  ),
  link_depends: 'libmmprof.map',
  link_whole: analyzers_library,
  version: abi_version + '.1.0',
)

# Hidden symbols still clash with a program's own when they come from an archive. So the static
# library is one object in which they are local, wherever the tools for that are at hand.
layers = [analyzers_library, decoder_library, demangle_library, offline_library, recorder_core]
objcopy = find_program('objcopy', required: false)
if objcopy.found() and not get_option('b_lto')
  joined = custom_target(
    input: layers,
    output: 'joined.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
              '-Wl,--whole-archive', '@INPUT0@', '-Wl,--no-whole-archive',
              '@INPUT1@', '@INPUT2@', '@INPUT3@', '@INPUT4@'],
  )
  sealed = custom_target(
    input: joined,
    output: 'mmprof.o',
    # A linker would drop a group of C++ sections in favour of a program's own of the same name.
    command: [objcopy, '--wildcard', '--keep-global-symbol=mmprof_*', '--remove-section=.group',
              '@INPUT@', '@OUTPUT@'],
  )
  libmmprof_static = static_library('mmprof', sealed, install: true, link_language: 'c')
else
  libmmprof_static = static_library('mmprof', install: true,
    link_whole: layers)
endif

mmprof_dep = declare_dependency(include_directories: '.', link_with: libmmprof)
mmprof_static_dep = declare_dependency(
  dependencies: decoder_needs,
  include_directories: '.',
  link_with: libmmprof_static,
)
offered_libraries += {'mmprof': {
  'header': files('mmprof.h'),
  'needs': decoder_needs,
  'shared': libmmprof,
  'static': libmmprof_static,
}}

install_headers('mmprof.h')
pkgconfig.generate(libmmprof,
  description: 'Reads, summarizes and converts .mm_profdata profiles',
  # ICU's own file leaves out the C++ library, which must follow it. pkg-config would merge a plain
  # -licuuc with the later one.
  libraries_private: ['-liberty', '-Wl,-licuuc,-lstdc++'],
  requires_private: ['glib-2.0', 'icu-uc', 'json-c', 'libdeflate', 'libdw', 'libelf', 'liblzma',
                     'libtraceevent', 'libzstd', 'zlib'] + (liburing.found() ? ['liburing'] : []),
)
