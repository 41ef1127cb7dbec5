fs = import('fs')

analyzers_sources = files(
  'api.c',
  'callgraph.c',
  'callgraph_reader.c',
  'callgraph_stacks.c',
  'census.c',
  'change_text.c',
  'command_line.c',
  'coverage.c',
  'distribution.c',
  'escape.c',
  'event_feed.c',
  'export/calls_blame.c',
  'export/calls_dot.c',
  'export/calls_json.c',
  'export/calls_text.c',
  'export/chrome.c',
  'export/chrome_records.c',
  'export/chrome_samples.c',
  'export/dump.c',
  'export/dump_records.c',
  'export/exports.c',
  'export/firefox.c',
  'export/firefox_counters.c',
  'export/firefox_markers.c',
  'export/firefox_metadata.c',
  'export/firefox_schemas.c',
  'export/firefox_tables.c',
  'export/firefox_tables_json.c',
  'export/flamegraph.c',
  'export/flamegraph_layout.c',
  'export/folded.c',
  'export/info.c',
  'export/info_processes.c',
  'export/info_text.c',
  'export/pprof.c',
  'export/sheet_csv.c',
  'export/sheet_json.c',
  'export/sheet_markdown.c',
  'export/sheet_terminal.c',
  'export/sheets.c',
  'export/spool.c',
  'export/trace.c',
  'export/trace_fit.c',
  'export/trace_folding.c',
  'export/trace_names.c',
  'export/trace_places.c',
  'export/trace_samples.c',
  'export/tree.c',
  'groups.c',
  'label_filter.c',
  'location_set.c',
  'pair_map.c',
  'series.c',
  'short_name.c',
  'stack_builder.c',
  'stacks.c',
  'summary.c',
  'summary_order.c',
  'summary_samples.c',
  'summary_sheet.c',
  'table.c',
  'terminal.c',
  'text.c',
  'tracks.c',
  'waiting.c',
  'walk.c',
  'writer.c',
)

# Scripts and styles, by the names under which assets.h has them as C string literals.
embedded_files = {
  'FLAMEGRAPH_SCRIPT': 'export/flamegraph.js',
  'FLAMEGRAPH_STYLE': 'export/flamegraph.css',
}

subdir('annotate')
subdir('compare')
subdir('edit')
subdir('measureme')
subdir('report')

assets = configuration_data()
foreach name, path : embedded_files
  text = fs.read(path)
  foreach pair : [['\\', '\\\\'], ['"', '\\"'], ['?', '\\?'], ['\n', '\\n']]
    text = text.replace(pair[0], pair[1])
  endforeach
  assets.set(name, '"' + text + '"')
endforeach
analyzers_sources += configure_file(output: 'assets.h', configuration: assets)

# `edit` and the mm export write through the recorder.
reader_libraries = [glib, json_c, zlib] + decoder_needs + recorder_needs
reader_needs = [reader_libraries, builder_dep]

# All of libmmprof with its internals in reach, for the command and the unit tests.
reader_core = static_library('mmprof_core', decoder_sources, analyzers_sources,
  c_args: strict_warnings,
  dependencies: reader_needs,
  gnu_symbol_visibility: 'hidden',
  include_directories: root_include,
  pic: true,
)
reader_core_dep = declare_dependency(
  dependencies: reader_needs,
  include_directories: root_include,
  link_with: reader_core,
)

libmmprof = shared_library('mmprof',
  dependencies: reader_needs,
  install: true,
  link_args: cc.get_supported_link_arguments(
    '-Wl,--version-script=' + meson.current_source_dir() / 'libmmprof.map',
  ),
  link_depends: 'libmmprof.map',
  link_whole: reader_core,
  version: abi_version + '.1.0',
)

# Hidden symbols still clash with a program's own when they come from an archive. So the static
# library is one object in which they are local, wherever the tools for that are at hand.
objcopy = find_program('objcopy', required: false)
if objcopy.found() and not get_option('b_lto')
  joined = custom_target(
    input: [reader_core, elf_core, builder_core, recorder_core],
    output: 'joined.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
              '-Wl,--whole-archive', '@INPUT0@', '-Wl,--no-whole-archive',
              '@INPUT1@', '@INPUT2@', '@INPUT3@'],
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
    link_whole: [reader_core, elf_core, builder_core, recorder_core])
endif

mmprof_dep = declare_dependency(include_directories: '.', link_with: libmmprof)
mmprof_static_dep = declare_dependency(
  dependencies: reader_libraries,
  include_directories: '.',
  link_with: libmmprof_static,
)
offered_libraries += {'mmprof': {
  'header': files('mmprof.h'),
  'needs': reader_libraries,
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
