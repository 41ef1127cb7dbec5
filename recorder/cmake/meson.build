# What CMake's find_package(mmrec) reads. The files name the libraries and the header by paths from
# their own folder, so a prefix can be moved.
cmake_folder = get_option('libdir') / 'cmake/mmrec'
include_folder = get_option('prefix') / get_option('includedir')
if not fs.is_absolute(get_option('libdir')) and not fs.is_absolute(get_option('includedir'))
  include_folder = '${_mmrec_libraries}'
  foreach part : get_option('libdir').split('/')
    include_folder += part in ['', '.'] ? '' : '/..'
  endforeach
  include_folder += '/' + get_option('includedir')
endif

foreach name : ['mmrec-config.cmake', 'mmrec-config-version.cmake']
  configure_file(input: name + '.in', output: name, install_dir: cmake_folder, format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'POINTER_SIZE': cc.sizeof('void *'),
      'INCLUDE_FOLDER': include_folder,
      'SONAME': 'libmmrec.so.' + abi_version,
      'URING': liburing.found() ? 'uring' : '',
    },
  )
endforeach
