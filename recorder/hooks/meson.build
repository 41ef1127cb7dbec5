# The object that mmrec preloads into programs built with -finstrument-functions.
renaming_source = files('renaming.c')

has_hooks = cc.has_function('_dl_find_object', prefix: '#define _GNU_SOURCE\n#include <dlfcn.h>')
summary('function hooks', has_hooks, bool_yn: true)
if not has_hooks
  subdir_done()
endif

# It has to load into any process, so it has no sanitizer even where all else does.
is_plain = get_option('b_sanitize') == 'none' and not get_option('b_coverage')
plain_options = ['b_sanitize=none', 'b_coverage=false']
hooks_object = shared_module('mmrec-hooks',
  'calls.c',
  'choice.c',
  'entrances.c',
  'hooks.c',
  'host.c',
  'image.c',
  'interrupting.c',
  'labels.c',
  'lifetime.c',
  'stacks.c',
  recorder_macro_sources,
  is_plain ? [] : recorder_core_sources,
  c_args: strict_warnings + ['-fno-sanitize=all'],
  dependencies: recorder_needs,
  gnu_symbol_visibility: 'hidden',
  implicit_include_directories: false,
  include_directories: root_include,
  install: true,
  install_dir: private_folder,
  link_args: [
    '-fno-sanitize=all',
    '-Wl,--version-script=' + meson.current_source_dir() / 'hooks.map',
    '-Wl,-z,nodelete',
    '-Wl,-z,now',
  ],
  link_depends: 'hooks.map',
  link_with: is_plain ? recorder_core : [],
  name_prefix: '',
  override_options: plain_options,
)

# LD_PRELOAD names it as mmrec-hooks-$PLATFORM.so. musl takes that literally, and passes over it in
# silence. glibc fills in one of these, or for a 32-bit process one whose object is empty.
platforms = {'x86_64': ['x86_64', 'haswell', 'xeon_phi'], 'aarch64': ['aarch64']}
foreach platform : platforms.get(host_machine.cpu_family(), [])
  name = 'mmrec-hooks-@0@.so'.format(platform)
  custom_target(build_by_default: true, depends: hooks_object, output: name,
    command: ['ln', '-sf', 'mmrec-hooks.so', '@OUTPUT@'])
  install_symlink(name, install_dir: private_folder, pointing_to: 'mmrec-hooks.so')
endforeach

# It is stripped, or packaging would split off debug files with nothing in them.
narrow_options = ['-m32', '-shared', '-nostdlib', '-s', '-Wl,-z,noexecstack']
if host_machine.cpu_family() == 'x86_64' and cc.links('extern int none;', args: narrow_options)
  custom_target(output: 'mmrec-hooks-i686.so', install: true, install_dir: private_folder,
    command: [cc.cmd_array(), narrow_options, '-x', 'c', '/dev/null', '-o', '@OUTPUT@'])
endif
