project('mmprof', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'cpp_std=c++11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
pkgconfig = import('pkgconfig')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)

# For the product's sources. CI makes them errors; users' builds do not.
strict_warnings = cc.get_supported_arguments(
  '-Wcast-qual', '-Wconversion', '-Wformat=2', '-Wimplicit-fallthrough', '-Wmissing-prototypes',
  '-Wpointer-arith', '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
)

# Includes are spelled from the top of the tree: "recorder/format/format.h".
root_include = include_directories('.')

threads = dependency('threads')
liburing = dependency('liburing', version: '>=2.1', required: get_option('io_uring'))
# Only its header is used at build time: the library is loaded on demand.
libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h',
                         required: get_option('libpfm'))
libdl = cc.has_function('dlopen') ? declare_dependency() : cc.find_library('dl')

# In both libraries' sonames. It rises when a release breaks programs built against the one before,
# whatever the project's version does. New functions go in a new node of the version script.
abi_version = '0'

subdir('counters')
subdir('recorder')
subdir('recorder/cmake')

if meson.is_cross_build() and not get_option('tests').disabled()
  subdir('tests/machines')
endif

reader = get_option('reader')
has_reader = reader == 'auto' ? not meson.is_subproject() : reader == 'true'
build_tests = false
if has_reader
  glib = dependency('glib-2.0', version: '>=2.70', include_type: 'system')
  json_c = dependency('json-c', include_type: 'system')
  zlib = dependency('zlib')

  # For what mmrec runs or preloads.
  private_folder = get_option('libexecdir') / 'mmrec'

  preloaded_objects = {}
  subdir('recorder/hooks')
  subdir('recorder/timers')
  subdir('recorder/preload')
  subdir('recorder/offline')
  subdir('decoder')
  subdir('analyzers')
  subdir('bpf')
  subdir('counters/translator')
  subdir('tools')
endif

if meson.is_subproject()
  # A parent gets copies of the public headers: those beside them, such as event.h, would hide the
  # system's.
  public_include = '-I' + meson.current_build_dir()
  linkages = get_option('default_library') == 'static' ? [true, false] : [false, true]
  foreach name, offer : offered_libraries
    configure_file(input: offer['header'], output: name + '.h', command: ['cat', '@INPUT@'],
                   capture: true)
    # The first also answers a parent that does not say which it wants.
    foreach is_static : linkages
      meson.override_dependency(name,
        declare_dependency(
          compile_args: public_include,
          dependencies: is_static ? offer['needs'] : [],
          link_with: offer[is_static ? 'static' : 'shared'],
        ),
        static: is_static,
      )
    endforeach
  endforeach
elif has_reader
  subdir('docs')
  subdir('tests')
endif

summary(
  {'io_uring': liburing.found(), 'libpfm': libpfm.found(), 'reader': has_reader, 'tests': build_tests},
  bool_yn: true,
)
