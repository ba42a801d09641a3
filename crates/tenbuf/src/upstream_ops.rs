//! The ops of MLIR 22's other dialects that take a memref or hold a region, so that deallocation and planning can work
//! around them. They have the generic form only, and a user's description of one wins.
//!
//! Each is taken to read and write all its memrefs, and to have other effects besides. What is known is that it frees
//! none that is ours, and when it is done with them. `tests/library/upstream_ops.rs` checks the lists against MLIR's
//! `.td` files.

use tenbuf_ir::bufferize::{BufferRewriter, Bufferizable};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Effect, EffectKind, TaskRole};
use tenbuf_ir::registry::{Description, StockDescription};
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Ir, Op, Result, inventory};

/// These are done with their memrefs when they end. Device memory is the program's to free, so `gpu.alloc` counts as
/// giving someone else's buffer.
const USE: &str = "acc.atomic.read acc.atomic.write amdgpu.dpp amdgpu.raw_buffer_atomic_cmpswap amdgpu.raw_buffer_atomic_fadd \
    amdgpu.raw_buffer_atomic_fmax amdgpu.raw_buffer_atomic_smax amdgpu.raw_buffer_atomic_umin amdgpu.raw_buffer_load \
    amdgpu.raw_buffer_store amdgpu.transpose_load amx.tile_load amx.tile_store arm_sme.load_tile_slice \
    arm_sme.store_tile_slice arm_sme.tile_load arm_sme.tile_store gpu.alloc gpu.dealloc gpu.dynamic_shared_memory \
    gpu.host_register gpu.host_unregister gpu.launch_func gpu.memcpy gpu.memset gpu.sddmm \
    gpu.spgemm_work_estimation_or_compute gpu.spmm gpu.spmv gpu.subgroup_broadcast gpu.subgroup_mma_load_matrix \
    gpu.subgroup_mma_store_matrix mpi.allreduce mpi.recv mpi.send nvgpu.ldmatrix nvgpu.warpgroup.mma.store \
    omp.atomic.read omp.atomic.write omp.flush shard.all_reduce shard.update_halo x86vector.avx.bcst_to_f32.packed \
    x86vector.avx.cvt.packed.even.indexed_to_f32 x86vector.avx.cvt.packed.odd.indexed_to_f32 xegpu.load \
    xegpu.prefetch xegpu.store";

/// These make descriptors, addresses or mappings of their memrefs, or go on using them. Like a buffer whose address is
/// taken, such a one is freed at the end of its block, and never planned.
const KEEP: &str = "acc.attach acc.cache acc.copyin acc.copyout acc.create acc.declare_device_resident acc.declare_enter \
    acc.declare_exit acc.declare_link acc.delete acc.detach acc.deviceptr acc.enter_data acc.exit_data \
    acc.firstprivate acc.firstprivate_map acc.getdeviceptr acc.nocreate acc.present acc.private acc.reduction \
    acc.update acc.update_device acc.update_host acc.use_device acc.yield amdgpu.fat_raw_buffer_cast \
    amdgpu.gather_to_lds amdgpu.make_dma_base amdgpu.make_dma_descriptor amdgpu.make_gather_dma_base \
    amdgpu.make_gather_dma_descriptor async.call async.return async.runtime.load async.runtime.store \
    gpu.create_2to4_spmat gpu.create_bsr gpu.create_coo gpu.create_coo_aos gpu.create_csc gpu.create_csr \
    gpu.create_dn_tensor gpu.return gpu.set_csr_pointers gpu.yield mpi.irecv mpi.isend nvgpu.device_async_copy \
    nvgpu.tma.async.load nvgpu.tma.async.store nvgpu.tma.create.descriptor nvgpu.warpgroup.generate.descriptor \
    nvvm.inline_ptx omp.allocate_dir omp.declare_mapper.info omp.target_enter_data omp.target_exit_data omp.target_update \
    omp.taskwait omp.map.info omp.ordered omp.scan omp.threadprivate omp.yield ptr.from_ptr \
    ptr.get_metadata ptr.load ptr.store ptr.to_ptr xegpu.create_mem_desc xegpu.create_nd_tdesc xegpu.create_tdesc";

/// These run their regions, one run at a time, before they end.
const RUN: &str = "acc.atomic.capture acc.atomic.update acc.data acc.declare acc.host_data acc.kernel_environment acc.serial \
    emitc.do emitc.expression emitc.for emitc.if emitc.switch gpu.all_reduce omp.atomic.capture omp.atomic.update \
    omp.canonical_loop omp.critical omp.masked omp.master omp.ordered.region omp.section omp.single omp.target_data \
    tosa.cond_if tosa.while_loop wasmssa.block wasmssa.if wasmssa.loop";

/// These run them on many threads.
const SPREAD: &str = "acc.kernels acc.loop acc.parallel gpu.launch gpu.warp_execute_on_lane_0 omp.distribute omp.loop omp.loop_nest \
    omp.sections omp.simd omp.target omp.teams omp.workdistribute omp.workshare omp.workshare.loop_wrapper \
    omp.wsloop";

/// Their regions are definitions, and run only when they are called.
const DEFINE: &str = "acc.firstprivate.recipe acc.global_ctor acc.global_dtor acc.private.recipe acc.reduction.recipe async.func \
    emitc.class emitc.file emitc.func gpu.func gpu.module llvm.comdat llvm.func llvm.mlir.alias llvm.mlir.global \
    omp.declare_mapper omp.declare_reduction omp.private wasmssa.func wasmssa.global";

inventory::submit! { StockDescription::new(USE, &Upstream::PLAIN) }
inventory::submit! { StockDescription::new(KEEP, &Upstream { keeps: true, ..Upstream::PLAIN }) }
inventory::submit! { StockDescription::new(RUN, &Upstream::HOLDER) }
inventory::submit! { StockDescription::new(DEFINE, &Upstream::HOLDER) }
inventory::submit! { StockDescription::new(SPREAD, &Upstream::PARALLEL) }
inventory::submit! {
    StockDescription::new("omp.parallel omp.taskgroup", &Upstream { role: Some(TaskRole::Encloses), ..Upstream::PARALLEL })
}
inventory::submit! {
    StockDescription::new("omp.task omp.taskloop", &Upstream { role: Some(TaskRole::Starts), ..Upstream::PARALLEL })
}
inventory::submit! { StockDescription::new("gpu.wait", &Upstream { role: Some(TaskRole::Awaits), ..Upstream::PLAIN }) }

struct Upstream {
    keeps: bool,
    is_parallel: bool,
    role: Option<TaskRole>,
}

impl Upstream {
    const PLAIN: Self = Upstream { keeps: false, is_parallel: false, role: None };
    /// Its memrefs may become arguments of its regions.
    const HOLDER: Self = Upstream { keeps: true, ..Self::PLAIN };
    const PARALLEL: Self = Upstream { is_parallel: true, ..Self::HOLDER };
}

/// Whether `op` has a clause that lets it go on after it has ended.
fn is_asynchronous(ir: &Ir, op: Op) -> bool {
    let mut results = op.result_types(ir).filter_map(|ty| ty.as_dialect());
    let has = |clause| op.property(ir, clause).is_some();
    match op.name(ir) {
        "omp.target" => has("nowait"),
        name if name.starts_with("acc.") => has("asyncOnly") || has("asyncOperandsDeviceType") || has("async"),
        _ => {
            results.any(|item| item.text.is_some_and(|text| item.dialect() == "gpu" && text.as_str() == "async.token"))
        }
    }
}

impl Description for Upstream {
    fn verify(&self, _: &Ir, _: Op) -> Result<()> {
        Ok(())
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        let buffers = op.operands(ir).iter().filter(|operand| operand.ty(ir).is_memref());
        let on_buffers =
            buffers.flat_map(|&it| [EffectKind::Read, EffectKind::Write].map(|kind| Effect::new(kind, it)));
        Some(on_buffers.chain([Effect::new(EffectKind::Write, None)]).collect())
    }

    fn task_role(&self, ir: &Ir, op: Op) -> Option<TaskRole> {
        if is_asynchronous(ir, op) { Some(TaskRole::Starts) } else { self.role }
    }

    fn traits(&self) -> &'static [Trait] {
        if self.keeps { &[Trait::HidesUses, Trait::RecursiveEffects] } else { &[] }
    }

    fn bufferizes(&self) -> bool {
        false
    }
}

impl Bufferizable for Upstream {
    fn is_parallel(&self, _: Op, _: &Ir) -> bool {
        self.is_parallel
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        Err(op.error(rw, "has no buffer form"))
    }
}
