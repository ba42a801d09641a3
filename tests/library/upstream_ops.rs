//! The ops of MLIR's other dialects that tenbuf describes, beside their definitions.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The files, under `mlir/Dialect`, that define the ops of the dialects that have no crate here.
const FILES: &str = "AMDGPU/IR/AMDGPU AMX/AMX ArmNeon/ArmNeon ArmSME/IR/ArmSMEOps ArmSVE/IR/ArmSVE Async/IR/AsyncOps \
    EmitC/IR/EmitC GPU/IR/GPUOps LLVMIR/LLVMOps LLVMIR/NVVMOps MPI/IR/MPIOps NVGPU/IR/NVGPUOps OpenACC/OpenACCOps \
    OpenMP/OpenMPOps Ptr/IR/PtrOps Shard/IR/ShardOps Tosa/IR/TosaOps WasmSSA/IR/WasmSSAOps X86Vector/X86Vector \
    XeGPU/IR/XeGPUOps";

/// The record that `reference` names.
fn record<'a>(records: &'a Value, reference: &Value) -> &'a Value {
    &records[reference["def"].as_str().unwrap_or_default()]
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `predicate`, or one that it is made of, admits a memref.
fn admits_memref(records: &Value, predicate: &Value) -> bool {
    let text = predicate["predExpr"].as_str().unwrap_or_default();
    ["MemRefType>", "PointerLikeType>", "PtrLikeTypeInterface>"].iter().any(|name| text.contains(name))
        || list(&predicate["children"]).iter().any(|child| admits_memref(records, record(records, child)))
}

/// What is wrong with our knowledge of the ops in one file.
fn gaps(llvm: &Path, file: &str) -> Vec<String> {
    let path = llvm.join(format!("include/mlir/Dialect/{file}.td"));
    let mut tblgen = Command::new(llvm.join("bin/llvm-tblgen"));
    tblgen.arg("-I").arg(path.parent().unwrap());
    let dump = tblgen.arg("--dump-json").arg("-I").arg(llvm.join("include")).arg(path).output().unwrap();
    let records: Value = serde_json::from_slice(&dump.stdout).expect(file);
    let module = tenbuf::parse("empty", "").unwrap();
    let mut gaps = Vec::new();
    for op in list(&records["!instanceof"]["Op"]).iter().map(|name| &records[name.as_str().unwrap()]) {
        let dialect = record(&records, &op["opDialect"])["name"].as_str().unwrap();
        let name = format!("{dialect}.{}", op["opName"].as_str().unwrap());
        let (mut takes_memref, mut frees) = (false, false);
        for operand in list(&op["arguments"]["args"]).iter().map(|pair| record(&records, &pair[0])) {
            let constraint = operand.get("constraint").map_or(operand, |it| record(&records, it));
            let is_type = list(&constraint["!superclasses"]).contains(&"TypeConstraint".into());
            takes_memref |= is_type && admits_memref(&records, record(&records, &constraint["predicate"]));
            let mut effects = list(&operand["decorators"]).iter().map(|it| &record(&records, it)["effect"]);
            frees |= effects.any(|effect| effect.as_str().is_some_and(|it| it.ends_with("Free")));
        }
        if (takes_memref || !list(&op["regions"]["args"]).is_empty()) && module.kind_named(&name).is_none() {
            gaps.push(format!("{name} is not described"));
        }
        // It frees only what `gpu.alloc` gives, which is never ours.
        if takes_memref && frees && name != "gpu.dealloc" {
            gaps.push(format!("{name} frees a memref"));
        }
    }
    gaps
}

#[test]
#[ignore = "needs MLIR 22's headers and llvm-tblgen, under the folder that LLVM_PREFIX names"]
fn every_op_that_takes_a_memref_or_holds_a_region_is_described() {
    let llvm = PathBuf::from(std::env::var_os("LLVM_PREFIX").expect("LLVM_PREFIX is set"));
    let gaps: Vec<String> = FILES.split_whitespace().flat_map(|file| gaps(&llvm, file)).collect();
    assert!(gaps.is_empty(), "{gaps:#?}");
}
