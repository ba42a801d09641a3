//! A third party's region op whose models say as little as they can. The defaults must keep its programs right.

use tenbuf::ir::bufferize::*;
use tenbuf::ir::interfaces::{Edge, RegionFlow};
use tenbuf::ir::{Uses, op};

op! {
    struct Once = "third.once" { results: { outputs: [Any] }, regions: { body: One }, }
    struct Give = "third.give" { operands: { values: [Any] }, traits: [Terminator], }
}

struct OnceModel;
register_model!(RegionFlow: OnceModel => Once);
register_model!(Bufferizable: OnceModel => Once);

impl RegionFlow for OnceModel {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let end = op.entry(ir, 0).terminator(ir);
        vec![
            Edge::new(op, Uses::default(), Some(op.region(ir, 0)), &[]),
            Edge::new(end, end.slots(ir), None, op.results(ir)),
        ]
    }
}

impl Bufferizable for OnceModel {
    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}

struct GiveModel;
register_model!(Bufferizable: GiveModel => Give);

impl Bufferizable for GiveModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}

/// What the bufferized program prints when it updates what the region gives, and then reads the `outer` tensor.
fn old_and_new(outer: &str) -> String {
    let text = format!(
        r#"func.func @main() {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : i32
          %nine = arith.constant 9 : i32
          %outer = {outer} : tensor<2xi32>
          %given = "third.once"() ({{
            "third.give"(%outer) : (tensor<2xi32>) -> ()
          }}) : () -> tensor<2xi32>
          %updated = tensor.insert %nine into %given[%zero] : tensor<2xi32>
          %old = tensor.extract %outer[%zero] : tensor<2xi32>
          %new = tensor.extract %updated[%zero] : tensor<2xi32>
          vector.print %old : i32
          vector.print %new : i32
          return
        }}"#
    );
    let output = tenbuf::run(text, tenbuf::DEFAULT_PIPELINE).unwrap();
    // The interpreter knows the op that means the same.
    let runnable = output.replace("third.once", "scf.execute_region").replace("third.give", "scf.yield");
    tenbuf::execute(runnable).unwrap()
}

#[test]
fn a_live_tensor_that_a_region_gives_is_not_overwritten() {
    assert_eq!(old_and_new("tensor.splat %one"), "1\n9\n");
}

#[test]
fn a_constant_that_a_region_gives_is_not_overwritten() {
    assert_eq!(old_and_new("arith.constant dense<1>"), "1\n9\n");
}
