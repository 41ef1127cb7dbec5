# What test_cross_builds.py and test_arm64*.py of tests/e2e run from a build for another machine.
executable('portable', 'portable.c', dependencies: [mmrec_dep, threads], include_directories: root_include)

if host_machine.system() == 'linux' and host_machine.cpu_family() == 'aarch64'
  executable('init', 'guest.c', include_directories: root_include, link_args: '-static')
  executable('counted', 'counted.c',
    dependencies: mmrec_static_dep,
    include_directories: root_include,
    link_args: '-static',
  )
endif
