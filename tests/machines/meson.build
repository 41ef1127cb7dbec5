# What ./dev test-machines runs on other machines and kernels.
is_arm64 = host_machine.system() == 'linux' and host_machine.cpu_family() == 'aarch64'
if meson.is_cross_build() ? is_arm64 : get_option('test_clangs') != []
  executable('init', 'guest.c', include_directories: root_include, link_args: '-static')
endif

if not meson.is_cross_build()
  # The linker takes this object of the probes, and so leaves the collector's own in its archive.
  foreach name : has_collector ? get_option('test_clangs') : []
    object = custom_target(
      input: bpf_source,
      output: name + '.bpf',
      depfile: name + '.bpf.d',
      command: [find_program(name), bpf_arguments],
    )
    executable('mmrec-' + name,
      custom_target(input: object, output: name + '.c', command: bpf_embedding, capture: true),
      objects: mmrec.extract_all_objects(recursive: false),
      dependencies: record_dep,
    )
  endforeach
  subdir_done()
endif

executable('portable', 'portable.c', dependencies: [mmrec_dep, threads], include_directories: root_include)
if is_arm64
  executable('counted', 'counted.c',
    dependencies: mmrec_static_dep,
    include_directories: root_include,
    link_args: '-static',
  )
endif
