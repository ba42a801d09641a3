//! Each stage of the main job, on each ordinary family.

use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput};
use tenbuf as _;
use tenbuf_ir::bufferize::BufferizeOptions;
use tenbuf_ir::pass::{PassContext, Pipeline};
use tenbuf_ir::{Ir, ParseOptions, PrintOptions, Source};

const OPS: usize = 20_000;

fn after(pipeline: &Pipeline, mut ir: Ir) -> Ir {
    pipeline.apply(&mut ir, &mut PassContext::new()).unwrap();
    ir
}

fn stages(criterion: &mut Criterion) {
    let [bufferize, deallocate, pipeline] =
        ["one-shot-bufferize{bufferize-function-boundaries}", "buffer-deallocation-pipeline", "bufferization-pipeline"]
            .map(|text| Pipeline::parse(text).unwrap());
    let mut options = BufferizeOptions::default();
    options.function_boundaries = true;
    for family in tenbuf_bench::ORDINARY {
        let source = Source::new(family.name, family.program(OPS));
        let parse = || Ir::parse(&source, &ParseOptions::default()).unwrap();
        let (tensors, buffers) = (parse(), after(&bufferize, parse()));
        let freed = after(&deallocate, buffers.clone());
        let mut group = criterion.benchmark_group(family.name);
        group.throughput(Throughput::Elements(OPS as u64)).sample_size(10);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        group.bench_function("parse", |b| b.iter(parse));
        group.bench_function("verify", |b| b.iter(|| tensors.verify().unwrap()));
        group.bench_function("analyze", |b| {
            b.iter(|| tenbuf_bufferization::analyze(&tensors, tensors.root(), &options))
        });
        for (name, pipeline, input) in [
            ("bufferize", &bufferize, &tensors),
            ("deallocate", &deallocate, &buffers),
            ("pipeline", &pipeline, &tensors),
        ] {
            let run = |ir| after(pipeline, ir);
            group.bench_function(name, |b| b.iter_batched(|| input.clone(), run, BatchSize::LargeInput));
        }
        group.bench_function("print", |b| b.iter(|| freed.print(&PrintOptions::default())));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    stages(&mut criterion);
    criterion.final_summary();
}
