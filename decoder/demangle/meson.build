# The names in the source, from the symbols of C++, Rust and D.
demangle_needs = [glib, cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]

# Only headers of LLVM are used. Its printer can be stopped from version 21 on.
wanted = get_option('llvm_demangler')
llvm_config = find_program('llvm-config-22', 'llvm-config-21', 'llvm-config', version: '>=21',
                           native: false, required: wanted)
has_llvm_demangler = llvm_config.found() and add_languages('cpp', native: false, required: wanted)
if has_llvm_demangler
  llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  llvm_arguments = ['-isystem', llvm_headers]
  has_llvm_demangler = meson.get_compiler('cpp').has_header('llvm/Demangle/ItaniumDemangle.h',
                                                            args: llvm_arguments, required: wanted)
endif
summary('llvm_demangler', has_llvm_demangler, bool_yn: true)
if has_llvm_demangler
  demangle_needs += meson.get_compiler('cpp').find_library('stdc++')
endif

demangle_library = static_library('mmprof_demangle',
  'demangle.c',
  has_llvm_demangler ? 'demangle_llvm.cpp' : [],
  c_args: strict_warnings + (has_llvm_demangler ? ['-DHAVE_LLVM_DEMANGLER'] : []),
  cpp_args: has_llvm_demangler ? [llvm_arguments, '-DNDEBUG', '-DLLVM_BUILD_STATIC'] : [],
  dependencies: demangle_needs,
  gnu_symbol_visibility: 'hidden',
  include_directories: root_include,
  override_options: ['cpp_std=c++17', 'cpp_eh=none'],
  pic: true,
)
