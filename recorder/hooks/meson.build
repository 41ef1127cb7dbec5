# The object that mmrec preloads into programs built with -finstrument-functions.

has_hooks = cc.has_function('_dl_find_object', prefix: '#define _GNU_SOURCE\n#include <dlfcn.h>')
summary('function hooks', has_hooks, bool_yn: true)
if not has_hooks
  subdir_done()
endif

# It has no sanitizer, so it cannot share code that was compiled with one.
is_plain = get_option('b_sanitize') == 'none' and not get_option('b_coverage')
preloaded_objects += {'hooks': {
  'sources': macro_sources + (is_plain ? [] : recorder_core_sources) + files(
    'calibration.c',
    'call_stack.c',
    'function_ids.c',
    'hooks.c',
    'lifetime.c',
    'loaded_object.c',
  ),
  'dependencies': recorder_needs,
  'link_args': ['-Wl,--version-script=' + meson.current_source_dir() / 'hooks.map'],
  'link_depends': files('hooks.map'),
  'link_with': is_plain ? [recorder_core] : [],
}}
