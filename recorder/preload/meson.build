# Builds each object that mmrec preloads, as mmrec-NAME.so.
platforms = {'x86_64': ['x86_64', 'haswell', 'xeon_phi'], 'aarch64': ['aarch64']}

# The empty object is stripped, or packaging would split off debug files with nothing in them.
narrow_options = ['-m32', '-shared', '-nostdlib', '-s', '-Wl,-z,noexecstack']
has_narrow = host_machine.cpu_family() == 'x86_64' and cc.links('extern int none;',
                                                                args: narrow_options)

foreach name, parts : preloaded_objects
  stem = 'mmrec-' + name
  # It has to load into any process, so it has no sanitizer even where all else does.
  object = shared_module(stem, parts['sources'],
    c_args: strict_warnings + ['-fno-sanitize=all'] + parts.get('c_args', []),
    dependencies: parts['dependencies'],
    gnu_symbol_visibility: 'hidden',
    implicit_include_directories: false,
    include_directories: root_include,
    install: true,
    install_dir: private_folder,
    link_args: ['-fno-sanitize=all', '-Wl,-z,nodelete', '-Wl,-z,now'] + parts['link_args'],
    link_depends: parts.get('link_depends', []),
    link_with: parts.get('link_with', []),
    name_prefix: '',
    override_options: ['b_sanitize=none', 'b_coverage=false'] + parts.get('options', []),
  )

  # LD_PRELOAD names it as mmrec-NAME-$PLATFORM.so. musl takes that literally, and passes over it in
  # silence. glibc fills in one of these, or for a 32-bit process one whose object is empty.
  foreach platform : platforms.get(host_machine.cpu_family(), [])
    link = '@0@-@1@.so'.format(stem, platform)
    custom_target(build_by_default: true, depends: object, output: link,
      command: ['ln', '-sf', stem + '.so', '@OUTPUT@'])
    install_symlink(link, install_dir: private_folder, pointing_to: stem + '.so')
  endforeach
  if has_narrow
    custom_target(output: stem + '-i686.so', install: true, install_dir: private_folder,
      command: [cc.cmd_array(), narrow_options, '-x', 'c', '/dev/null', '-o', '@OUTPUT@'])
  endif
endforeach
