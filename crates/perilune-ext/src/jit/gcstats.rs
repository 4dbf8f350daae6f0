//! `jit.gcstats`: the collector's counts under the names that the OpenMW branch of LuaJIT gives them.

use perilune_vm::{Result, Vm};
use std::cell::RefCell;

/// The counts at the last reset.
#[derive(Default)]
struct Baseline(RefCell<Vec<u64>>);

fn counters(vm: &Vm) -> Vec<(&'static str, u64)> {
    let (totals, heap) = (vm.gc_statistics(), vm.heap_counts());
    let (counts, direct) = (totals.counts, totals.direct_finalizers);
    let collections = totals.minor_collections + totals.major_collections;
    vec![
        ("alloc_calls", heap.cells_allocated + heap.externals_allocated),
        ("free_calls", heap.cells_freed + heap.externals_freed),
        ("realloc_calls", heap.parts_replaced),
        ("alloc_bytes", totals.bytes_allocated + vm.bytes_since_collection() as u64),
        ("free_bytes", totals.bytes_freed),
        ("realloc_bytes", heap.part_bytes_replaced),
        ("new_gcobj_calls", heap.cells_allocated),
        ("step_calls", totals.minor_collections + totals.marking_steps),
        ("cycle_count", collections),
        ("fullgc_calls", counts.complete_collections),
        ("propagate_calls", counts.objects_scanned),
        ("propagate_bytes", counts.bytes_marked),
        ("atomic_calls", collections),
        ("sweep_string_steps", counts.strings_swept),
        ("sweep_root_steps", heap.blocks_swept),
        ("finalizer_scan_steps", counts.finalizable_examined),
        ("finalizer_queued", counts.finalizable_dead),
        ("finalizer_calls", totals.finalizers_run),
        ("finalizer_cfunc_calls", counts.bare_host_finalizers + counts.closure_host_finalizers),
        ("finalizer_cfunc_nup0_calls", counts.bare_host_finalizers),
        ("finalizer_cfunc_upvalue_calls", counts.closure_host_finalizers),
        ("finalizer_lfunc_calls", counts.lua_finalizers),
        ("finalizer_ffunc_calls", counts.library_finalizers),
        ("finalizer_other_calls", counts.other_finalizers),
        ("finalizer_error_calls", counts.finalizer_errors),
        ("finalizer_direct_cfunc_calls", direct.calls),
        ("finalizer_direct_cfunc_nonzero_results", direct.nonzero_results),
        ("finalizer_direct_cfunc_errors", direct.errors),
        ("finalizer_direct_cfunc_fallbacks", direct.fallbacks),
        ("finalizer_nonresurrecting_cfunc_frees", direct.nonresurrecting_frees),
        ("finalizer_nonresurrecting_cfunc_fallbacks", direct.nonresurrecting_fallbacks),
        ("weak_tables", counts.weak_tables),
        ("weak_slots_cleared", counts.weak_entries_cleared),
        ("barrier_forward", counts.forward_barriers),
        ("barrier_back", counts.backward_barriers),
        ("barrier_upvalue", counts.upvalue_barriers),
        ("barrier_trace", counts.kept_for_the_jit),
        ("jit_forced_exits", counts.disturbances),
        ("sweep_udata_preserved", counts.userdata_revived + counts.metatables_revived + counts.finalizers_revived),
        ("sweep_udata_preserve_udata", counts.userdata_revived),
        ("sweep_udata_preserve_mt_dead", counts.metatables_revived),
        ("sweep_udata_preserve_mt_alive_skip", counts.metatables_alive),
        ("sweep_udata_preserve_callable_dead", counts.finalizers_revived),
        ("sweep_udata_preserve_callable_alive_skip", counts.finalizers_alive),
        ("sweep_udata_preserve_callable_nongc", counts.finalizers_not_objects),
        ("minor_collections", totals.minor_collections),
        ("major_collections", totals.major_collections),
    ]
}

pub fn gcstats(vm: &mut Vm) -> Result<usize> {
    let (counts, baseline) = (counters(vm), &vm.attachment::<Baseline>().0);
    let snapshot = vm.new_dictionary(counts.len())?;
    for (index, &(name, count)) in counts.iter().enumerate() {
        let start = baseline.borrow().get(index).copied().unwrap_or(0);
        vm.raw_set_field(snapshot, name, count.saturating_sub(start) as i64)?;
    }
    if vm.argument(1).is_truthy() {
        baseline.replace(counters(vm).into_iter().map(|(_, count)| count).collect());
    }
    vm.give(snapshot)
}
