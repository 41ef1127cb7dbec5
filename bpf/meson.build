# The uprobe collector.
wanted = get_option('collector').require(host_machine.cpu_family() == 'x86_64',
                                         error_message: 'the collector decodes x86-64 code only')
libbpf = dependency('libbpf', version: '>=1.0', include_type: 'system', required: wanted)
zydis = cc.find_library('Zydis', has_headers: 'Zydis/Disassembler.h', required: wanted)
clang = find_program('clang', required: wanted)
has_collector = libbpf.found() and zydis.found() and clang.found()
summary('collector' + (has_collector ? '' : ' (needs x86-64 with libbpf 1.0 + Zydis 4 + clang)'),
        has_collector, bool_yn: true)
if not has_collector
  subdir_done()
endif

# For BPF, clang does not look where Debian keeps <asm/types.h>.
bpf_source = files('program/probes.bpf.c')
bpf_arguments = [
  '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-D__TARGET_ARCH_x86',
  get_option('werror') ? ['-Werror'] : [],
  '-fdebug-prefix-map=' + meson.project_source_root() + '=.',
  '-I' + meson.project_source_root(),
  '-idirafter', '/usr/include/x86_64-linux-gnu',
  '-idirafter', libbpf.get_variable(pkgconfig: 'includedir'),
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
]
bpf_embedding = [find_program('embed'), '@INPUT@']
bpf_object = custom_target(
  input: bpf_source,
  output: 'probes.bpf',
  depfile: 'probes.bpf.d',
  command: [clang, bpf_arguments],
)
bpf_bytes = custom_target(
  input: bpf_object,
  output: 'probes_object.c',
  command: bpf_embedding,
  capture: true,
)

collector_needs = [decoder_dep, libbpf, zydis]
collector_dep = declare_dependency(
  dependencies: collector_needs,
  link_with: static_library('mmrec_collector',
    'calibration.c',
    'calls/call_stack.c',
    'calls/call_text.c',
    'calls/matching.c',
    'calls/pairing.c',
    'collector.c',
    'hit_queue.c',
    'kernel_side.c',
    'learned_probes.c',
    'linker.c',
    'planner.c',
    'probed_module.c',
    'process_image.c',
    'return_sites.c',
    'sites/function_list.c',
    'sites/instruction.c',
    'sites/operands.c',
    'sites/probe.c',
    'sites/probe_choice.c',
    'sites/rules.c',
    'sites/sites.c',
    'sites/usdt.c',
    'tracer.c',
    bpf_bytes,
    c_args: strict_warnings,
    dependencies: collector_needs,
  ),
)
